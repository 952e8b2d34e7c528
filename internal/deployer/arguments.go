package deployer

import (
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/engine"
	"infergate/internal/fault"
)

// flagWithSpace matches an argument in which a flag is followed by a space, as on a command line.
var flagWithSpace = regexp.MustCompile(`^\s*--?[A-Za-z][\w.-]*\s`)

// checkArguments catches extraArgs that were written as a command line, which the engine would refuse only
// once it starts.
func (b *builder) checkArguments() {
	args := b.Revision.Runtime.ExtraArgs
	if b.ownCommand() || len(args) == 0 {
		return
	}
	words, program := strings.Fields(strings.Join(args, " ")), b.engine.Program
	if len(program) > 0 && len(words) > len(program) && slices.Equal(words[:len(program)], program) {
		b.problems.Add(engine.ExtraArgsPath, "is a whole command, but takes only the engine's flags: give the model as model, "+
			"and leave out %q. The command line does that for you: infergate deploy -- %[1]s ...", strings.Join(program, " "))
		return
	}
	for i, arg := range args {
		if !flagWithSpace.MatchString(arg) {
			continue
		}
		apart, _ := shellquote.Split(arg)
		// After a flag it may be that flag's value.
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.ContainsAny(args[i-1], "= ") {
			b.warn(WarnArgumentNotSplit, false, "The engine gets %q in extraArgs as one word. If it is a flag, give each word as an item: %s.",
				arg, fault.List("and", apart))
		} else {
			b.problems.Add(engine.ExtraArgsPath.Index(i), "is %q, which the engine would get as one word: give each word as an item: %s",
				arg, fault.List("and", apart))
		}
	}
}

// flags returns all the flags that reach the engine from the caller, by any way.
func (b *builder) flags() []engine.Flag {
	return append(engine.ParseFlags(b.commandWords(), ""), engine.CallerFlags(b.Revision.Runtime)...)
}

// passes reports whether the caller gives the engine a flag.
func (b *builder) passes(flag string) bool {
	_, found := b.engine.LastOf(b.flags(), flag)
	return found
}

// commandWords returns the words of the revision's own command.
func (b *builder) commandWords() []string {
	service, main := b.service(), patchedMain(b.Revision.PodTemplate)
	return splitWords(service.StartCommand, service.Args, service.Commands, main.Command, main.Args)
}

// splitWords splits arguments at spaces too, as one of them may be a shell's script.
func splitWords(args ...[]string) []string {
	return strings.Fields(strings.Join(slices.Concat(args...), " "))
}

// reviewHost warns of an engine that listens where neither the kubelet nor the gateway reaches it. With a pod
// template or a command of the caller's, something else may stand in front of the engine.
func (b *builder) reviewHost() {
	flag, ok := b.engine.LastOf(b.flags(), "--host", "--hostname")
	address, _ := netip.ParseAddr(flag.Value())
	if ok && (flag.Value() == "localhost" || address.IsLoopback()) {
		b.warn(WarnListensOnLoopback, b.Revision.PodTemplate == nil && !b.ownCommand(),
			"With %s %s, nothing outside the pod reaches the engine, so no health check can pass. Take the flag out, or give it 0.0.0.0.",
			flag.Name, flag.Value())
	}
}

// reviewPaths warns of files that flags name and a pod will not have.
func (b *builder) reviewPaths(main corev1.Container) {
	source := b.files.source
	for _, flag := range engine.CallerFlags(b.Revision.Runtime) {
		for _, file := range flag.Values {
			if _, after, named := strings.Cut(file, "="); named {
				file = after
			}
			mounted := slices.ContainsFunc(main.VolumeMounts, func(m corev1.VolumeMount) bool { return within(file, m.MountPath) })
			switch {
			case !path.IsAbs(file) || mounted:
			case path.IsAbs(source.Path) && within(file, source.Path):
				b.warn(WarnPathNotMounted, false, "%s names %s, but the pod has the model's folder elsewhere. Write %s.",
					flag.Name, file, path.Join(b.files.model.Location, strings.TrimPrefix(file, source.Path)))
			case weightsFile.MatchString(file) || strings.Contains(flag.Name, "lora") || path.IsAbs(source.Path) && within(file, path.Dir(source.Path)):
				b.warn(WarnPathNotMounted, false, "%s names %s, which is not mounted. Unless the image has it, add its folder to extraMounts.",
					flag.Name, file)
			}
		}
	}
}

func within(file, folder string) bool {
	return file == folder || strings.HasPrefix(file, folder+"/")
}
