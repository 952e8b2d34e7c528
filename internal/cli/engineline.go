package cli

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// engineCommands are the ways in which recipes start an engine.
var engineCommands = []struct {
	words, engine string
	// modelFlags name the model, unless it is the first argument, which then gets scheme as a prefix.
	// nameFlags give the served name.
	modelFlags, nameFlags []string
	scheme                string
}{
	{words: "vllm serve", engine: "vllm", modelFlags: []string{"--model"}, nameFlags: []string{"--served-model-name"}},
	{words: "python -m vllm.entrypoints.openai.api_server", engine: "vllm", modelFlags: []string{"--model"}, nameFlags: []string{"--served-model-name"}},
	{words: "sglang serve", engine: "sglang", modelFlags: []string{"--model-path", "--model"}, nameFlags: []string{"--served-model-name"}},
	{words: "python -m sglang.launch_server", engine: "sglang", modelFlags: []string{"--model-path", "--model"}, nameFlags: []string{"--served-model-name"}},
	{words: "max serve", engine: "modular-max", modelFlags: []string{"--model", "--model-path"}, nameFlags: []string{"--served-model-name"}},
	{words: "llama-server", engine: "llama.cpp", modelFlags: []string{"-m", "--model", "-hf", "--hf-repo"}, nameFlags: []string{"-a", "--alias"}},
	{words: "ollama run", engine: "ollama", scheme: "ollama://"},
}

var (
	assignment    = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	pythonProgram = regexp.MustCompile(`^python[\d.]*$`)
)

// engineLine is what follows "--": an engine's flags, or a whole command that starts it.
type engineLine struct {
	engine, model, servedName string
	variables, args           []string
	// notes tell the user what was left out.
	notes []string
}

// parseEngineLine takes out of a whole command what Infergate has fields for, or decides itself.
func parseEngineLine(words []string) engineLine {
	start := slices.IndexFunc(words, func(word string) bool { return !assignment.MatchString(word) })
	if start < 0 {
		return engineLine{args: words}
	}
	command := slices.Clone(words[start:])
	command[0] = pythonProgram.ReplaceAllString(path.Base(command[0]), "python")
	for _, known := range engineCommands {
		program := strings.Fields(known.words)
		if len(command) < len(program) || !slices.Equal(command[:len(program)], program) {
			continue
		}
		l := engineLine{engine: known.engine, variables: slices.Clip(words[:start]), args: command[len(program):]}
		if len(l.args) > 0 && !strings.HasPrefix(l.args[0], "-") {
			l.model, l.args = known.scheme+l.args[0], l.args[1:]
		}
		if models := l.take(known.modelFlags...); len(models) > 0 {
			l.model = models[0]
		}
		if names := l.take(known.nameFlags...); len(names) > 0 {
			l.servedName = names[0]
			if len(names) > 1 {
				l.notes = append(l.notes, fmt.Sprintf("A deployment has one name, so %s is left out.", strings.Join(names[1:], " ")))
			}
		}
		for _, flag := range []string{"--host", "--port"} {
			if values := l.take(flag); len(values) > 0 {
				l.notes = append(l.notes, fmt.Sprintf("%s %s is left out: each replica gets an address of its own, behind the gateway.", flag, values[0]))
			}
		}
		return l
	}
	return engineLine{args: words}
}

// take removes the flags with these names from the arguments, and returns their values.
func (l *engineLine) take(names ...string) (values []string) {
	var kept []string
	taking := false
	for _, arg := range l.args {
		name, value, joined := strings.Cut(arg, "=")
		isFlag := strings.HasPrefix(arg, "-")
		if isFlag {
			taking = slices.Contains(names, strings.ReplaceAll(name, "_", "-"))
		}
		switch {
		case !taking:
			kept = append(kept, arg)
		case !isFlag:
			values = append(values, arg)
		case joined:
			values, taking = append(values, value), false
		}
	}
	l.args = kept
	return values
}

// addTo fills in a ModelRuntimeConfigInput.
func (l engineLine) addTo(runtime object) {
	if l.engine == "" || len(l.args) > 0 {
		runtime["extraArgs"] = l.args
	}
	if l.engine != "" {
		runtime["runtimeVariantId"] = l.engine
	}
	if l.servedName != "" {
		runtime["servedModelName"] = l.servedName
	}
}
