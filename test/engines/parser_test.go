package engines

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/spec"
	"infergate/test/harness"
)

// manifests returns the text of each golden file, and what each example renders, by the file's name.
func manifests(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, folder := range []string{"internal/deployer/testdata", "examples"} {
		files, err := filepath.Glob(filepath.Join(harness.Root(), folder, "*.yaml"))
		require.NoError(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			if folder == "examples" {
				text = []byte(render(t, text))
			}
			all[folder+"/"+filepath.Base(file)] = string(text)
		}
	}
	return all
}

func render(t *testing.T, example []byte) string {
	var d spec.Deployment
	require.NoError(t, yaml.Unmarshal(example, &d))
	if d.Revision == nil || d.Revision.Definition.Model().Service.HasCommand() {
		return ""
	}
	owner := deployer.Owner{Prefix: "chat", Namespace: "models"}
	built, err := deployer.Build(deployer.Input{
		Owner: owner, DeploymentName: "chat", Number: 1, Revision: *d.Revision, Group: config.Group{InCluster: true},
	})
	require.NoError(t, err)
	desired := deployer.Desired{Owner: owner}
	for _, template := range built.Templates {
		desired.Workloads = append(desired.Workloads, deployer.Workload{Template: template, Count: 1})
	}
	text, err := deployer.Manifests(desired)
	require.NoError(t, err)
	return text
}

var reference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// arguments returns what the engine's program gets in each pod of some manifests: after Kubernetes has
// expanded them, and after any script that comes first.
func arguments(t *testing.T, e *engine.Engine, manifests string) (all [][]string) {
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		data, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		workload := gjson.GetBytes(data, "spec")
		size := workload.Get("leaderWorkerTemplate.size").Int()
		for path, index := range map[string]int64{"template": 0, "leaderWorkerTemplate.leaderTemplate": 0, "leaderWorkerTemplate.workerTemplate": size - 1} {
			var main corev1.Container
			_ = json.Unmarshal([]byte(workload.Get(path+".spec.containers.0").Raw), &main)
			start := len(main.Command) - len(e.Program)
			if start < 0 || !slices.Equal(main.Command[start:], e.Program) {
				continue
			}
			values := map[string]string{
				"$$": "$", "$(PORT)": "8000", "$(POD_IP)": "127.0.0.1", "$(LWS_LEADER_ADDRESS)": "localhost",
				"$(LWS_GROUP_SIZE)": fmt.Sprint(size), "$(LWS_WORKER_INDEX)": fmt.Sprint(index),
			}
			words := slices.Concat(main.Command[:start], []string{"printf", `\0%s`}, main.Args)
			for i, word := range words {
				words[i] = reference.ReplaceAllStringFunc(word, func(name string) string { return values[name] })
			}
			cmd := exec.Command(words[0], words[1:]...)
			cmd.Env = append(os.Environ(), fmt.Sprint("LWS_WORKER_INDEX=", index), "HF_ENDPOINT=http://127.0.0.1:1")
			output, err := cmd.Output()
			require.NoError(t, err)
			all = append(all, strings.Split(string(output), "\x00")[1:])
		}
	}
	slices.SortFunc(all, slices.Compare)
	return all
}

// parsed is what parse.py prints.
type parsed struct {
	Version  string
	Flags    [][]string
	Problems []string
}

func parse(t *testing.T, e *engine.Engine, commands [][]string) (p parsed) {
	input, err := json.Marshal(commands)
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(python(t, e.Name, string(input), "parse.py", e.Name)), "\n")
	require.NoError(t, json.Unmarshal([]byte(lines[len(lines)-1]), &p))
	require.Len(t, p.Problems, len(commands))
	return p
}

func TestEachEnginesOwnParserTakesWhatIsRendered(t *testing.T) {
	mainTest(t)
	files := manifests(t)
	for _, e := range []*engine.Engine{engine.VLLM, engine.SGLang} {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			// These two show that the test can fail: in the parser, and in the checks that follow it.
			golden := func(name, old, spoiled string) []string {
				return arguments(t, e, strings.ReplaceAll(files["internal/deployer/testdata/"+name+".yaml"], old, spoiled))[0]
			}
			commands := [][]string{
				golden(e.Name, "- --served-model-name", "- --no-such-flag"),
				golden(e.Name+"-multi-node", "- $(LWS_GROUP_SIZE)", `- "3"`),
			}
			var names []string
			for _, name := range slices.Sorted(maps.Keys(files)) {
				for _, command := range arguments(t, e, files[name]) {
					commands, names = append(commands, command), append(names, name)
				}
			}

			result := parse(t, e, commands)
			assert.Contains(t, result.Problems[0], "unrecognized arguments: --no-such-flag")
			assert.Regexp(t, "divisible|divide", result.Problems[1])
			for i, name := range names {
				assert.Empty(t, result.Problems[2+i], "%s: %q", name, commands[2+i])
			}
			t.Logf("%d commands of %d files", len(names), len(slices.Compact(names)))
			assert.Greater(t, len(names), 10)
			assert.True(t, strings.HasSuffix(e.DefaultImage(), ":v"+result.Version), "the parser is that of the default image")
			checkSpellings(t, e, result.Flags)
		})
	}
}

// checkSpellings holds Infergate to the parser's own table: each way to write a flag that the parser takes must
// mean to Infergate what the whole flag does, and no other flag must.
func checkSpellings(t *testing.T, e *engine.Engine, flags [][]string) {
	optionOf := func(spelling string) (options []engine.Option) {
		for _, o := range engine.Options {
			if e.Gives(spec.Runtime{ExtraArgs: []string{spelling, "2"}}, o) {
				options = append(options, o)
			}
		}
		return options
	}
	taken := map[engine.Option]int{}
	for i, names := range flags {
		want := optionOf(names[0])
		for _, o := range want {
			taken[o]++
		}
		others := slices.Concat(slices.Concat(flags[:i]...), slices.Concat(flags[i+1:]...))
		for _, name := range names {
			assert.Equal(t, want, optionOf(name), name)
			for end := len("--x"); end < len(name) && strings.HasPrefix(name, "--"); end++ {
				if !slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(other, name[:end]) }) {
					assert.Equal(t, want, optionOf(name[:end]), strconv.Quote(name[:end]))
				}
			}
		}
	}
	for _, o := range engine.Options {
		assert.Equal(t, e.Takes(o), taken[o] == 1, "%s is %d of the parser's flags", o, taken[o])
	}
}
