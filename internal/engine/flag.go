package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// The paths of the two fields that hold an engine's own flags.
const (
	FlagsPath     fault.Path = "modelRuntimeConfig.inferenceRuntimeConfig"
	ExtraArgsPath fault.Path = "modelRuntimeConfig.extraArgs"
)

// Flag is one of an engine's own flags, as a caller gave it.
type Flag struct {
	Name string
	// Values are the words that follow it, up to the next flag.
	Values []string
	Path   fault.Path
}

// Value returns the flag's first value, or "" if it has none.
func (f Flag) Value() string {
	if len(f.Values) == 0 {
		return ""
	}
	return f.Values[0]
}

// CallerFlags returns the flags of inferenceRuntimeConfig and extraArgs, in the order in which they are passed.
func CallerFlags(r spec.Runtime) (flags []Flag) {
	for _, key := range slices.Sorted(maps.Keys(r.Flags)) {
		if value := r.Flags[key]; value != nil && value != false {
			flags = append(flags, Flag{dashed(key), words(value), FlagsPath.Field(key)})
		}
	}
	return append(flags, ParseFlags(r.ExtraArgs, ExtraArgsPath)...)
}

// ParseFlags returns the flags among the words of a command, which are at the given path.
func ParseFlags(args []string, at fault.Path) (flags []Flag) {
	for i, arg := range args {
		switch name, value, joined := strings.Cut(arg, "="); {
		case isFlag(arg) && joined:
			flags = append(flags, Flag{name, []string{value}, at.Index(i)})
		case isFlag(arg):
			flags = append(flags, Flag{name, nil, at.Index(i)})
		case len(flags) > 0:
			last := &flags[len(flags)-1]
			last.Values = append(last.Values, arg)
		}
	}
	return flags
}

// isFlag tells a flag from a value, which may be a negative number.
func isFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && !strings.ContainsRune("0123456789.", rune(arg[1]))
}

// FindFlag returns the last of the caller's flags that the engine takes for one of these names.
func (e *Engine) FindFlag(r spec.Runtime, names ...string) (Flag, bool) {
	return e.LastOf(CallerFlags(r), names...)
}

// LastOf returns the last of flags that the engine takes for one of these names.
func (e *Engine) LastOf(flags []Flag, names ...string) (Flag, bool) {
	for _, flag := range slices.Backward(flags) {
		if slices.ContainsFunc(names, func(name string) bool { return e.means(flag.Name, name) }) {
			return flag, true
		}
	}
	return Flag{}, false
}

// means reports whether the engine's parser takes what a caller typed for the flag name.
func (e *Engine) means(typed, name string) bool {
	typed = strings.ReplaceAll(typed, "_", "-")
	if typed == name || slices.Contains(e.otherFlags[name], typed) {
		return true
	}
	if !e.abbreviates || len(typed) <= len("--") || !strings.HasPrefix(typed, "--") || !strings.HasPrefix(name, typed) {
		return false
	}
	if slices.Contains(e.wholeFlags, typed) {
		return false
	}
	// A whole flag never stands for a longer one, as --data-parallel-size would for --data-parallel-size-local.
	for _, names := range e.flags {
		if slices.Contains(names, typed) {
			return false
		}
	}
	return true
}

// dashed returns the flag for a key of inferenceRuntimeConfig.
func dashed(key string) string {
	switch key = spec.FlagName(key); {
	case strings.HasPrefix(key, "-"):
		return key
	case len(key) == 1:
		return "-" + key
	}
	return "--" + key
}

// words returns the arguments that follow a flag: none for true, one for each item of a list, and JSON
// for an object.
func words(value any) (all []string) {
	switch value := value.(type) {
	case bool:
		return nil
	case []any:
		for _, item := range value {
			all = append(all, word(item))
		}
		return all
	}
	return []string{word(value)}
}

func word(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(b.String(), "\n")
}
