package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"infergate/internal/fault"
)

// AddFlags declares the server's flags, for Load to read once they are parsed.
func AddFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "YAML `file` with the server's settings")
	flags.AddFlagSet(new(Default()).flags())
}

// flags returns flags that write to c.
func (c *Config) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	text := func(to *string, name, usage string) { f.StringVar(to, name, *to, usage) }
	text(&c.Listen, "listen", "`address` to serve on; port 0 picks one")
	text(&c.PublicURL, "public-url", "`URL` by which callers reach the server (default: from --listen)")
	text(&c.MetricsListen, "metrics-listen", "`address` on which to serve /metrics without a key")
	text(&c.TLSCert, "tls-cert", "PEM `file` with the certificate chain, to serve HTTPS")
	text(&c.TLSKey, "tls-key", "PEM `file` with the certificate's private key")
	text(&c.DataDir, "data-dir", "`directory` for the keys, SQLite and local replicas")
	text(&c.Database, "database", "postgres:// `URL` (default: SQLite in the data directory)")
	text(&c.Kubeconfig, "kubeconfig", "run the group \"default\" on the cluster of this `file`")
	text(&c.Namespace, "namespace", "Kubernetes `namespace` of the group \"default\"")
	text(&c.PrometheusURL, "prometheus-url", "`URL` of the server that answers PROMETHEUS rules")
	text(&c.HubURL, "hub-url", "`URL` of the Hugging Face Hub, from which plans estimate a model's memory, or off")
	text(&c.LogLevel, "log-level", "debug, info, warn or error")
	text(&c.LogFormat, "log-format", "text or json")
	text(&c.AccessLog, "access-log", "`file` to add a line of JSON to for each inference request, or - for standard output")
	f.BoolVar(&c.InCluster, "in-cluster", c.InCluster, "run the group \"default\" on the cluster that this pod is in")
	f.BoolVar(&c.StopReplicasOnExit, "stop-replicas-on-exit", c.StopReplicasOnExit, "stop local replicas with the server")
	f.DurationVar(&c.ShutdownDelay, "shutdown-delay", c.ShutdownDelay, "how long to take new requests after /readyz begins to fail")
	f.DurationVar(&c.ShutdownTimeout, "shutdown-timeout", c.ShutdownTimeout, "how long running requests may delay the exit")
	f.StringSliceVar(&c.CORSOrigins, "cors-origins", c.CORSOrigins, "`origins` whose pages may call the server")
	return f
}

// Load returns the settings: flags over INFERGATE_* variables over the file over the defaults. Its error
// lists every problem, each with the flag, variable or line that caused it.
func Load(flags *pflag.FlagSet, getenv func(string) string) (Config, error) {
	c := Default()
	c.Groups = nil
	from := sources{}
	var problems fault.Problems

	if file := cmp.Or(flags.Lookup("config").Value.String(), getenv(variable("config"))); file != "" {
		if err := c.readFile(file, from, &problems); err != nil {
			return Config{}, err
		}
	}
	c.flags().VisitAll(func(setting *pflag.Flag) {
		path, text := fault.Path(setting.Name), getenv(variable(setting.Name))
		switch given := flags.Lookup(setting.Name); {
		case given.Changed:
			from.override(path, "--"+setting.Name)
			text = given.Value.String()
			if list, ok := given.Value.(pflag.SliceValue); ok {
				text = strings.Join(list.GetSlice(), ",")
			}
		case text != "":
			from.override(path, variable(setting.Name))
		default:
			return
		}
		if setting.Value.Set(text) != nil {
			problems.Add(path, "is %q, but must be %s", text, expected[setting.Value.Type()])
		}
	})
	c.AdminKey = strings.TrimSpace(getenv(variable("admin-key")))
	c.EncryptionKey = strings.TrimSpace(getenv(variable("encryption-key")))
	c.PreviousEncryptionKey = strings.TrimSpace(getenv(variable("previous-encryption-key")))

	c.normalize()
	c.validate(&problems)
	if err := problems.Err(); err != nil {
		return Config{}, from.explain(err)
	}
	c.addDefaultGroup()
	for i, group := range c.Groups {
		c.Groups[i].PrometheusURL = cmp.Or(group.PrometheusURL, c.PrometheusURL)
		if !group.Local() {
			c.Groups[i].Namespace = cmp.Or(group.Namespace, "default")
		}
	}
	return c, nil
}

func variable(flag string) string {
	return "INFERGATE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// normalize gives each setting its one spelling.
func (c *Config) normalize() {
	c.resolvePaths("")
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	c.LogLevel, c.LogFormat = strings.ToLower(c.LogLevel), strings.ToLower(c.LogFormat)
	for i, origin := range c.CORSOrigins {
		c.CORSOrigins[i] = strings.ToLower(strings.TrimRight(strings.TrimSpace(origin), "/"))
	}
	if c.OIDC != nil {
		c.OIDC.NameClaim = cmp.Or(c.OIDC.NameClaim, "email")
		for i := range c.OIDC.Grants {
			grant := &c.OIDC.Grants[i]
			grant.Claim, grant.Role = cmp.Or(grant.Claim, "groups"), strings.ToUpper(grant.Role)
		}
	}
}

// resolvePaths makes the paths of files absolute, taking relative ones to start at dir.
func (c *Config) resolvePaths(dir string) {
	paths := []*string{&c.DataDir, &c.TLSCert, &c.TLSKey, &c.Kubeconfig}
	if c.AccessLog != StandardOutput {
		paths = append(paths, &c.AccessLog)
	}
	for i := range c.Groups {
		paths = append(paths, &c.Groups[i].Kubeconfig)
	}
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(*path, "~/"); ok {
			if home, err := os.UserHomeDir(); err == nil {
				*path = filepath.Join(home, rest)
			}
		}
		if *path != "" && !filepath.IsAbs(*path) {
			if absolute, err := filepath.Abs(filepath.Join(dir, *path)); err == nil {
				*path = absolute
			}
		}
	}
}

// addDefaultGroup makes sure that the group "default" exists, and gives it the top-level kubeconfig, in-cluster and namespace.
func (c *Config) addDefaultGroup() {
	group := c.defaultGroup()
	if i := slices.IndexFunc(c.Groups, func(g Group) bool { return g.Name == DefaultGroup }); i >= 0 {
		c.Groups[i] = group
	} else {
		c.Groups = slices.Insert(c.Groups, 0, group)
	}
}

func (c *Config) defaultGroup() Group {
	group, _ := c.Group(DefaultGroup)
	group.Name = DefaultGroup
	if c.Kubeconfig != "" || c.InCluster {
		group.Kubeconfig, group.InCluster = c.Kubeconfig, c.InCluster
	}
	group.Namespace = cmp.Or(c.Namespace, group.Namespace)
	return group
}

// sources says where each setting came from: a flag, a variable, or a file and line.
type sources map[fault.Path]string

func (s sources) override(path fault.Path, source string) {
	for p := range s {
		if strings.HasPrefix(string(p), string(path)+"[") {
			delete(s, p)
		}
	}
	s[path] = source
}

// explain puts the source of each problem before it, one problem to a line.
func (s sources) explain(err error) error {
	problems, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return err
	}
	var lines []error
	for _, f := range problems.Fields {
		line := strings.TrimSpace(string(f.Path) + " " + f.Message)
		if source := s[fault.Nearest(s, f.Path)]; source != "" {
			line = fmt.Sprintf("%s: %s", source, line)
		}
		lines = append(lines, errors.New(line))
	}
	return errors.Join(lines...)
}
