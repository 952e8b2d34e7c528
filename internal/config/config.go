// Package config has the server's settings and resource groups.
package config

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Config is all that a server is told at its start. Its keys in the file are the names of the flags.
type Config struct {
	Listen string `yaml:"listen"`
	// PublicURL has no slash at its end. If none is set, the server fills it in once it listens.
	PublicURL     string   `yaml:"public-url"`
	MetricsListen string   `yaml:"metrics-listen"`
	TLSCert       string   `yaml:"tls-cert"`
	TLSKey        string   `yaml:"tls-key"`
	CORSOrigins   []string `yaml:"cors-origins"`

	DataDir string `yaml:"data-dir"`
	// Database is a postgres:// URL, or empty for SQLite in DataDir.
	Database string `yaml:"database"`

	// Kubeconfig, InCluster and Namespace are a short way to write the group "default".
	Kubeconfig string `yaml:"kubeconfig"`
	InCluster  bool   `yaml:"in-cluster"`
	Namespace  string `yaml:"namespace"`
	// Groups always has the group "default" once the configuration is loaded.
	Groups []Group `yaml:"resource-groups"`

	// PrometheusURL is the server that answers the queries of PROMETHEUS rules.
	PrometheusURL string `yaml:"prometheus-url"`
	// HubURL is where plans read the descriptions of Hugging Face models, or HubOff.
	HubURL string `yaml:"hub-url"`

	StopReplicasOnExit bool          `yaml:"stop-replicas-on-exit"`
	ShutdownDelay      time.Duration `yaml:"shutdown-delay"`
	ShutdownTimeout    time.Duration `yaml:"shutdown-timeout"`
	LogLevel           string        `yaml:"log-level"`
	LogFormat          string        `yaml:"log-format"`
	// AccessLog is a file, StandardOutput, or empty for none.
	AccessLog string `yaml:"access-log"`

	Limits     Limits     `yaml:"limits"`
	OIDC       *OIDC      `yaml:"oidc"`
	Federation Federation `yaml:"federation"`

	// The keys come from variables alone, since flags and configuration files are widely readable.
	AdminKey              string `yaml:"-"`
	EncryptionKey         string `yaml:"-"`
	PreviousEncryptionKey string `yaml:"-"`
}

// OIDC lets callers present the tokens of an identity provider instead of API keys.
type OIDC struct {
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// ClientID is that of a public client of the provider, by which the console signs people in. It asks for Scopes.
	ClientID string   `yaml:"client-id"`
	Scopes   []string `yaml:"scopes"`
	// NameClaim holds the name that events show. Tokens without it go by their subject.
	NameClaim string `yaml:"name-claim"`
	// Grants give rights by claims. A token that matches none is refused.
	Grants []Grant `yaml:"grants"`
}

// Grant gives a role to the tokens whose claim is, or lists, a value.
type Grant struct {
	// Claim is a claim's name, or a path of names with dots, as in realm_access.roles.
	Claim    string   `yaml:"claim"`
	Value    string   `yaml:"value"`
	Role     string   `yaml:"role"`
	Projects []string `yaml:"projects"`
}

// Federation fits the subgraph into a host graph. It changes nothing for other callers.
type Federation struct {
	// Include has the fields and arguments, added since the first release, that are to be in the subgraph.
	Include []string `yaml:"include"`
	// Omit has the fields to leave out, each as Type.field. Types that only they lead to go with them.
	Omit []string `yaml:"omit"`
	// Rename gives input types, enums and scalars other names, where the host has types of their own.
	Rename map[string]string `yaml:"rename"`
}

// Default returns the settings of a server that is told nothing.
func Default() Config {
	return Config{
		Listen:          "127.0.0.1:8080",
		DataDir:         DefaultDataDir(),
		Groups:          []Group{{Name: DefaultGroup}},
		ShutdownTimeout: 10 * time.Minute,
		HubURL:          "https://huggingface.co",
		LogLevel:        "info",
		LogFormat:       "text",
		Limits:          DefaultLimits(),
		Federation: Federation{Omit: []string{
			"Query.node", "Query.viewer", "Query.projects", "Query.apiKeys",
			"Mutation.createProject", "Mutation.deleteProject", "Mutation.createApiKey", "Mutation.deleteApiKey",
		}},
	}
}

// StandardOutput is the access-log that is no file.
const StandardOutput = "-"

// HubOff is the hub-url of an installation that asks no hub.
const HubOff = "off"

// DefaultDataDir is where a server keeps its state, and where the command line looks for one.
func DefaultDataDir() string {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "infergate")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "share", "infergate")
	}
	return ""
}

// The files of a data directory that the command line reads too.
const (
	AdminKeyFile = "admin.key"
	URLFile      = "url"
)

// Group returns the resource group of that name.
func (c Config) Group(name string) (Group, bool) {
	i := slices.IndexFunc(c.Groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		return Group{}, false
	}
	return c.Groups[i], true
}
