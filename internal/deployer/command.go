package deployer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

const defaultShell = "/bin/sh"

// shellPlaceholder matches "${port}" too, so as to leave it to the shell.
var shellPlaceholder = regexp.MustCompile(`\$?\{(model_path|port)\}`)

// command returns how a leader or a worker starts.
func (b *builder) command(worker bool) engine.Command {
	r := b.Revision
	_, devices := r.Resources.Slots.Devices()
	launch := engine.Launch{
		Runtime: r.Runtime, Model: b.files.model, Adapters: b.files.adapters, Role: b.role,
		Local: b.Group.Local(), Host: b.Host, Devices: devices, Pods: *r.Cluster.Size, Worker: worker, OwnCommand: b.ownCommand(),
		CPU: b.onCPU(), Cores: cores(r.Resources.Slots), Memory: memoryLimit(r.Resources.Slots),
	}
	c, err := b.engine.Start(launch)
	if b.ownCommand() {
		c.Env = append(c.Env, corev1.EnvVar{Name: "HOST", Value: launch.ListenHost()})
		b.useOwnCommand(&c)
	} else {
		b.problems.Merge("", err)
	}
	if len(b.service().PreStartActions) > 0 {
		b.addActions(&c)
	}
	return c
}

// onCPU reports whether the replica is known to have no accelerator. A replica that asks for none may still get one:
// a process sees those of its machine, and a pod template can add them.
func (b *builder) onCPU() bool {
	if _, devices := b.Revision.Resources.Slots.Devices(); devices > 0 {
		return false
	}
	image := b.engine.OwnImage(value(b.Revision.Image.Reference))
	return b.Host.NoDevices || image.Reference != "" && image.Vendor == ""
}

// cores returns the slot cpu, rounded up, or 0 if there is none.
func cores(slots spec.Slots) int64 {
	for _, amount := range Amounts(slots) {
		if amount.ResourceType == spec.SlotCPU {
			return amount.Quantity.Ceil().IntPart()
		}
	}
	return 0
}

// useOwnCommand puts the revision's command in place of the engine's. The engine's variables stay.
func (b *builder) useOwnCommand(c *engine.Command) {
	service, at := b.service(), b.servicePath()
	c.Args = nil
	if service.HasCommand() {
		c.Program = nil
	}
	switch {
	case service.StartCommand != nil:
		c.Program = b.fill(at.Field("startCommand"), service.StartCommand)
	case service.Args != nil:
		c.Args = b.fill(at.Field("args"), service.Args)
	case service.Commands != nil:
		b.needModelFor(at.Field("commands"), service.Commands)
		c.Program = []string{engine.Literal(value(service.Shell)), "-c", engine.Literal(script(service.Commands))}
	}
	c.Args = append(c.Args, engine.CallerArgs(b.Revision.Runtime)...)
	c.Serving.Model = value(b.Revision.Runtime.ServedModelName)
	for _, v := range []corev1.EnvVar{{Name: "MODEL_PATH", Value: b.modelPath()}, {Name: "MODEL_VERSION", Value: b.files.model.Version}} {
		if v.Value != "" {
			c.Env = append(c.Env, corev1.EnvVar{Name: v.Name, Value: engine.Literal(v.Value)})
		}
	}
}

// modelPath is what {model_path} stands for.
func (b *builder) modelPath() string {
	switch m := b.files.model; {
	case m.Quant != "":
		return m.Location + ":" + m.Quant
	case m.File != "":
		return m.Location + "/" + m.File
	default:
		return m.Location
	}
}

// fill returns words as they were typed, with {model_path} and {port} filled in.
func (b *builder) fill(at fault.Path, words []string) (filled []string) {
	b.needModelFor(at, words)
	placeholders := strings.NewReplacer("{model_path}", engine.Literal(b.modelPath()), "{port}", engine.PortRef)
	for _, word := range words {
		filled = append(filled, placeholders.Replace(engine.Literal(word)))
	}
	return filled
}

func (b *builder) needModelFor(at fault.Path, words []string) {
	for i, word := range words {
		if strings.Contains(word, "{model_path}") && b.modelPath() == "" && !hasModel(b.Revision) {
			b.problems.Add(at.Index(i), "has {model_path}, but the revision has no model")
		}
	}
}

// script joins lines so that each runs only if the one before succeeded. The placeholders become
// variables, so that the shell never reads a path as code.
func script(lines []string) string {
	var b strings.Builder
	for i, line := range lines {
		line = shellPlaceholder.ReplaceAllStringFunc(line, func(match string) string {
			if match[0] == '$' {
				return match
			}
			return "$" + strings.ToUpper(match)
		})
		if i < len(lines)-1 {
			line = "eval " + quote(line) + " || exit\n"
		}
		b.WriteString(line)
	}
	return b.String()
}

// quote returns words as a shell reads them back.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// addActions has a shell take the pre-start actions in the engine's own container, as they may install
// things there, and then become the engine.
func (b *builder) addActions(c *engine.Command) {
	at, program := b.servicePath().Field("preStartActions"), c.Program
	if program == nil {
		program = b.engine.Entrypoint
	}
	switch {
	case b.engine == engine.Simulator && !b.ownCommand():
		b.problems.Add(at, "cannot run before the simulator, which comes with no shell")
	case program == nil:
		b.problems.Add(at, "cannot run before an image's own entrypoint, which is not known here: give startCommand")
	}
	var lines []string
	for i, action := range b.service().PreStartActions {
		args, _ := action.Arguments()
		b.needModelFor(at.Index(i).Field("args.command"), args.Command)
		failure := quote(fmt.Sprintf("pre-start action %d (%s) failed", i+1, action.Action))
		lines = append(lines, fmt.Sprintf("%s || { status=$?; echo %s >&2; exit $status; }", b.action(action.Action, args), failure))
	}
	lines = append(lines, `exec "$@"`)
	c.Program = slices.Concat([]string{defaultShell, "-c", engine.Literal(strings.Join(lines, "\n")), "sh"}, program)
}

// action returns the shell's line for a pre-start action.
func (b *builder) action(name string, args spec.ActionArgs) string {
	// The path is quoted with the word around it; the port is known only to the shell.
	word := func(words ...string) string {
		filled := make([]string, len(words))
		for i, w := range words {
			parts := strings.Split(w, "{port}")
			for j, part := range parts {
				parts[j] = quote(strings.ReplaceAll(part, "{model_path}", b.modelPath()))
			}
			filled[i] = strings.Join(parts, `"$PORT"`)
		}
		return strings.Join(filled, " ")
	}
	var body strings.Builder
	for _, line := range args.Body {
		body.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	write := func(file, redirect, mode string) string {
		return fmt.Sprintf("printf %%s %s %s %s && chmod -- %s %s", quote(body.String()), redirect, file, quote(mode), file)
	}
	switch name {
	case spec.ActionRunCommand:
		if args.Echo != nil && !*args.Echo {
			return "(exec " + word(args.Command...) + ") >/dev/null"
		}
		return "(exec " + word(args.Command...) + ")"
	case spec.ActionWriteFile:
		if args.Append {
			return write(word(args.Filename), ">>", cmp.Or(args.Mode, "644"))
		}
		return write(word(args.Filename), ">", cmp.Or(args.Mode, "644"))
	case spec.ActionWriteTempfile:
		return "TEMPFILE=$(mktemp) && export TEMPFILE && " + write(`"$TEMPFILE"`, ">", cmp.Or(args.Mode, "600"))
	case spec.ActionMkdir:
		return "mkdir -p -- " + word(args.Path)
	}
	if args.Debug {
		return `printf 'debug: %s\n' ` + word(args.Message)
	}
	return `printf '%s\n' ` + word(args.Message)
}
