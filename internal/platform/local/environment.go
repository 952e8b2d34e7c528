package local

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/spec"
)

var errNoProgram = errors.New("no such program")

// pod is what a replica's variables can refer to.
type pod struct {
	id         uuid.UUID
	name, node string
	template   deployer.Template
	claim      claim
	secrets    map[string]string
}

// environment has a program's variables. As in a container, $(NAME) sees only those that the pod declares.
type environment struct {
	inherited, declared map[string]string
}

// newEnvironment leaves out the variables that have no value, and names them in its error.
func newEnvironment(server []string, p pod) (environment, error) {
	env := environment{inherited: map[string]string{}, declared: map[string]string{}}
	for _, variable := range server {
		if name, value, _ := strings.Cut(variable, "="); inheritable(name) {
			env.inherited[name] = value
		}
	}
	// A key that is meant for the user's own servers would lock the gateway out of this one.
	if e, ok := engine.Find(p.template.Engine()); ok {
		maps.DeleteFunc(env.inherited, func(name, _ string) bool { return slices.Contains(e.KeyVariables, name) })
	}
	assigned := p.claim.variables()
	maps.Copy(env.declared, assigned)
	var missing error
	for _, v := range mainContainer(p.template).Env {
		if _, ok := assigned[v.Name]; ok {
			continue
		}
		if v.ValueFrom == nil {
			env.declared[v.Name] = env.expand(v.Value)
			continue
		}
		value, ok := p.lookUp(v.ValueFrom)
		switch ref := v.ValueFrom.SecretKeyRef; {
		case ok:
			env.declared[v.Name] = value
		case ref == nil:
			missing = fmt.Errorf("the variable %s refers to something that only Kubernetes has", v.Name)
		case ref.Optional == nil || !*ref.Optional:
			missing = fmt.Errorf("the secret of the variable %s does not exist", v.Name)
		}
	}
	return env, missing
}

func (e environment) get(name string) string {
	return cmp.Or(e.declared[name], e.inherited[name])
}

// inheritable keeps the server's keys, and its ways into its database and clusters, from replicas.
func inheritable(name string) bool {
	return !strings.HasPrefix(name, "INFERGATE_") && !strings.HasPrefix(name, "PG") &&
		!strings.HasPrefix(name, "POSTGRES") && !strings.HasPrefix(name, "DATABASE_") && name != "KUBECONFIG"
}

func (p pod) lookUp(source *corev1.EnvVarSource) (value string, ok bool) {
	if source.SecretKeyRef != nil {
		value, ok = p.secrets[source.SecretKeyRef.Key]
		return value, ok
	}
	if source.FieldRef == nil {
		return "", false
	}
	field, key, _ := strings.Cut(strings.TrimSuffix(source.FieldRef.FieldPath, "']"), "['")
	value, ok = map[string]string{
		"metadata.name":        p.name,
		"metadata.namespace":   "",
		"metadata.uid":         p.id.String(),
		"metadata.labels":      p.template.Pod.Labels[key],
		"metadata.annotations": p.template.Pod.Annotations[key],
		"spec.nodeName":        p.node,
		"status.hostIP":        loopback,
		"status.podIP":         loopback,
	}[field]
	return value, ok
}

// variables tell a program what it was given.
func (c claim) variables() map[string]string {
	variables := map[string]string{"PORT": strconv.Itoa(c.Port)}
	for _, vendor := range spec.Vendors {
		if ids := c.Devices[vendor.Slot]; len(ids) > 0 {
			variables[vendor.Visible] = strings.Join(ids, ",")
		}
	}
	return variables
}

// expand follows Kubernetes: $(NAME) is that variable's value, or stays if there is none, and $$ is $.
func (e environment) expand(s string) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(s, "$")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		end := strings.IndexByte(rest, ')')
		if !strings.HasPrefix(rest, "(") || end < 0 {
			b.WriteByte('$')
			s = strings.TrimPrefix(rest, "$")
			continue
		}
		value, ok := e.declared[rest[1:end]]
		if !ok {
			value = "$" + rest[:end+1]
		}
		b.WriteString(value)
		s = rest[end+1:]
	}
}

func (e environment) expandAll(words []string) []string {
	expanded := make([]string, len(words))
	for i, word := range words {
		expanded[i] = e.expand(word)
	}
	return expanded
}

// program is ready to be executed.
type program struct {
	Path string   `json:"path"`
	Args []string `json:"args"`
	Env  []string `json:"env"`
	Dir  string   `json:"dir"`
}

// program finds the executable that words name, on the replica's own PATH.
func (e environment) program(words []string, dir, self string) (program, error) {
	if len(words) == 0 {
		return program{}, errors.New("has no command, and a local group runs no images")
	}
	if dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return program{}, fmt.Errorf("its working directory %s does not exist", dir)
		}
	}
	variables := maps.Clone(e.inherited)
	maps.Copy(variables, e.declared)
	p := program{Args: words, Dir: dir}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		p.Env = append(p.Env, name+"="+variables[name])
	}
	var err error
	p.Path, err = findProgram(words[0], dir, variables["PATH"], self)
	return p, err
}

func findProgram(name, dir, path, self string) (string, error) {
	if name == deployer.SelfProgram {
		return self, nil
	}
	if strings.Contains(name, "/") {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		if _, err := os.Stat(name); err != nil {
			return "", fmt.Errorf("%w: %s", errNoProgram, name)
		}
		return filepath.Abs(name)
	}
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%w: %s is not on the server's PATH", errNoProgram, name)
}
