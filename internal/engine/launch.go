package engine

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// What Kubernetes and the LeaderWorkerSet controller fill in as a pod starts.
const (
	// PortRef stands for the serving port.
	PortRef   = "$(PORT)"
	leaderRef = "$(LWS_LEADER_ADDRESS)"
	podsRef   = "$(LWS_GROUP_SIZE)"
	rankRef   = "$(LWS_WORKER_INDEX)"
	podIPRef  = "$(POD_IP)"
)

// Launch is all that decides how one pod or process starts.
type Launch struct {
	Runtime spec.Runtime
	Model   Model
	// Adapters are those of Runtime, with each model as the engine finds it.
	Adapters []spec.Adapter
	Role     spec.ReplicaRole
	// Local is true for a process on the server's machine.
	Local bool
	// Host is that machine. It is zero for a pod.
	Host Host
	// CPU is true if the engine is known to get no accelerator.
	CPU bool
	// Cores and Memory are one pod's slots, in whole cores and bytes, or 0 where it has none.
	Cores, Memory int64
	// Devices counts those of one pod, and Pods those of one replica.
	Devices, Pods int
	// OwnCommand is true if the revision says itself how to start, and so gets only the engine's variables.
	OwnCommand bool
	// Worker is true for each pod of a replica but the first.
	Worker bool
}

// Host is the machine of a local group.
type Host struct {
	// Memory is all that it has, in bytes, or 0 if that is not known.
	Memory int64
	// NoDevices is true if it is known to have no accelerator.
	NoDevices bool
	// Variables names those that its replicas inherit from the server.
	Variables []string
}

// Model is the model as the engine finds it.
type Model struct {
	// Location is a path, or a repository if Hub is true, or else the whole of an s3://, gs:// or
	// ollama:// address. It is empty if there is no model.
	Location string
	Hub      bool
	// Version, File and Quant choose within a repository.
	Version, File, Quant string
}

// Serving is what it takes to use a started engine. It is stored with the revision.
type Serving struct {
	// OpenAI is true if the engine is known to take OpenAI-style requests.
	OpenAI bool `json:"openAI,omitzero"`
	// Model is what the engine takes as a request's model.
	Model string `json:"model,omitzero"`
	// Adapters has the same for each LoRA adapter, by its name.
	Adapters map[string]string `json:"adapters,omitzero"`
	// Handover is empty unless prefill and decode run apart.
	Handover Handover `json:"handover,omitzero"`
	// BootstrapPort is where a prefill replica meets others in a Concurrent handover. 0 is its serving port.
	BootstrapPort int `json:"bootstrapPort,omitzero"`
	// Reload has the calls that make a drained replica read its weights again. Without any, it has to
	// be replaced.
	Reload []Call `json:"reload,omitzero"`
}

// Call is a POST to a replica, which must be answered with status 200.
type Call struct {
	Path string `json:"path"`
	// Body is JSON, or empty.
	Body string `json:"body,omitzero"`
}

// Command is how an engine starts. In its words and values, $(NAME) is expanded as Kubernetes does it.
type Command struct {
	// Program is empty for the image's own entrypoint.
	Program, Args []string
	Env           []corev1.EnvVar
	// Ports are those besides the serving port.
	Ports   []corev1.ContainerPort
	Serving Serving

	engine   *Engine
	runtime  spec.Runtime
	problems fault.Problems
}

// Literal returns what Kubernetes expands to exactly s.
func Literal(s string) string {
	return strings.ReplaceAll(s, "$", "$$")
}

// Start returns the command for a launch. It leaves out options that the engine does not take, which
// the deployer refuses first.
func (e *Engine) Start(l Launch) (Command, error) {
	c := Command{engine: e, runtime: l.Runtime, Serving: Serving{OpenAI: e.OpenAI}}
	if l.Local || e.Entrypoint == nil {
		c.Program = slices.Clone(e.Program)
	}
	c.Serving.Model, _ = ServedName.In(l.Runtime)
	if l.Role != spec.RoleAggregate {
		c.Serving.Handover = e.Handover
	}
	for _, a := range l.Adapters {
		c.serveAdapter(a.Name, a.Name)
	}
	if e.launch != nil {
		e.launch(&c, l)
	}
	for _, o := range Options {
		switch value, given := o.In(l.Runtime); {
		case !given:
		case len(e.flags[o]) > 0:
			c.flag(e.flags[o][0], value)
		case e.variables[o] != "":
			c.env(e.variables[o], Literal(value))
		}
	}
	c.Args = append(c.Args, CallerArgs(l.Runtime)...)
	return c, c.problems.Err()
}

// CallerArgs returns the arguments for inferenceRuntimeConfig and extraArgs.
func CallerArgs(r spec.Runtime) []string {
	var c Command
	for _, flag := range CallerFlags(spec.Runtime{Flags: r.Flags}) {
		c.flag(flag.Name, flag.Values...)
	}
	c.literal(r.ExtraArgs...)
	return c.Args
}

func (c *Command) literal(args ...string) {
	for _, arg := range args {
		c.Args = append(c.Args, Literal(arg))
	}
}

func (c *Command) flag(name string, values ...string) {
	c.literal(name)
	c.literal(values...)
}

// prefer adds a flag unless the caller has a word on it, which may be false. Its values are expanded.
func (c *Command) prefer(name string, values ...string) {
	if !c.callerDecides(name) {
		c.Args = append(append(c.Args, name), values...)
	}
}

// callerDecides reports whether the caller gives one of these flags, its --no- form, or false for it.
func (c *Command) callerDecides(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, given := c.engine.FindFlag(c.runtime, name)
		_, named := c.runtime.Flags[spec.FlagName(name)]
		return given || named || slices.ContainsFunc(CallerFlags(c.runtime), func(f Flag) bool { return f.Name == "--no"+name[1:] })
	})
}

// preferEnv sets a variable unless the replica gets it from the caller or from the server.
func (c *Command) preferEnv(l Launch, name, value string) {
	if !l.sets(name) {
		c.env(name, value)
	}
}

// sets reports whether the replica gets a variable from the caller or from the server.
func (l Launch) sets(variable string) bool {
	return slices.Contains(l.Host.Variables, variable) ||
		slices.ContainsFunc(l.Runtime.Environ.Entries, func(v spec.Variable) bool { return v.Name == variable })
}

// wrap has a shell run a script first. The script gets the whole command as "$@", so it reads none of it as code.
func (c *Command) wrap(script string) {
	c.Program = append([]string{"/bin/sh", "-c", Literal(script), "sh"}, c.Program...)
}

// takesNoFlags refuses the caller's flags, for an engine that is set up by variables.
func (c *Command) takesNoFlags(problem string) {
	if len(c.runtime.Flags) > 0 {
		c.problems.Add(FlagsPath, "%s", problem)
	}
	if len(c.runtime.ExtraArgs) > 0 {
		c.problems.Add(ExtraArgsPath, "%s", problem)
	}
}

// listen adds the address, which most engines would otherwise choose badly.
func (c *Command) listen(hostFlag string, l Launch) {
	c.prefer(hostFlag, l.ListenHost())
	c.Args = append(c.Args, "--port", PortRef)
}

// ListenHost is the address on which to listen: a local replica is reached only through the gateway.
func (l Launch) ListenHost() string {
	if l.Local {
		return "127.0.0.1"
	}
	return "0.0.0.0"
}

func (c *Command) env(name, value string) {
	c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
}

// podIP returns what stands for the address at which other replicas reach this one.
func (c *Command) podIP(l Launch) string {
	if l.Local {
		return l.ListenHost()
	}
	if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == "POD_IP" }) {
		field := &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "status.podIP"}
		c.Env = append(c.Env, corev1.EnvVar{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: field}})
	}
	return podIPRef
}

func (c *Command) port(name string, number int32) {
	c.Ports = append(c.Ports, corev1.ContainerPort{Name: name, ContainerPort: number, Protocol: corev1.ProtocolTCP})
}

// repository returns the model for an engine that loads a whole repository or folder, and adds its version.
func (c *Command) repository(l Launch, versionFlag string) {
	if l.Model.File != "" || l.Model.Quant != "" {
		c.problems.Add("model", "picks a file of its repository, which only llama.cpp can load: name the repository alone")
	}
	if l.Model.Version != "" {
		c.flag(versionFlag, l.Model.Version)
	}
}

// needsPods refuses, on a local group, a feature whose fixed port two replicas would fight over.
func (c *Command) needsPods(l Launch, at fault.Path) {
	if l.Local {
		c.problems.Add(at, "needs a Kubernetes group with this engine, as each replica listens on a further, fixed port")
	}
}

func isOn(b *bool) bool {
	return b != nil && *b
}
