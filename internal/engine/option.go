package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Option is a typed setting that each engine has its own flag for. Its value is its field's name.
type Option string

// The options.
const (
	ServedName        Option = "servedModelName"
	TensorParallel    Option = "tensorParallelSize"
	PipelineParallel  Option = "pipelineParallelSize"
	DataParallel      Option = "dataParallelSize"
	DataParallelLocal Option = "dataParallelSizeLocal"
	MaxModelLen       Option = "maxModelLen"
	GPUMemory         Option = "gpuMemoryUtilization"
	Quantization      Option = "quantization"
	Dtype             Option = "dtype"
)

// Options lists the options in the order in which they are passed.
var Options = []Option{
	ServedName, TensorParallel, PipelineParallel, DataParallel, DataParallelLocal, MaxModelLen, GPUMemory, Quantization, Dtype,
}

// The paths of the two fields that hold an engine's own flags.
const (
	FlagsPath     fault.Path = "modelRuntimeConfig.inferenceRuntimeConfig"
	ExtraArgsPath fault.Path = "modelRuntimeConfig.extraArgs"
)

// Path locates the option in a revision.
func (o Option) Path() fault.Path {
	return fault.Path("modelRuntimeConfig").Field(string(o))
}

// In returns the option's value in r, if it has one.
func (o Option) In(r spec.Runtime) (string, bool) {
	switch o {
	case ServedName:
		return text(r.ServedModelName)
	case TensorParallel:
		return text(r.TensorParallelSize)
	case PipelineParallel:
		return text(r.PipelineParallelSize)
	case DataParallel:
		return text(r.DataParallelSize)
	case DataParallelLocal:
		return text(r.DataParallelSizeLocal)
	case MaxModelLen:
		return text(r.MaxModelLen)
	case GPUMemory:
		return text(r.GPUMemoryUtilization)
	case Quantization:
		return text(r.Quantization)
	case Dtype:
		return text(r.Dtype)
	}
	return "", false
}

func text[T any](value *T) (string, bool) {
	if value == nil {
		return "", false
	}
	return fmt.Sprint(*value), true
}

// Takes reports whether the engine has an option.
func (e *Engine) Takes(o Option) bool {
	_, isFlag := e.flags[o]
	return isFlag || e.variables[o] != ""
}

// Flag is one of an engine's own flags, as a caller gave it.
type Flag struct {
	Name, Value string
	Path        fault.Path
}

// FlagFor finds the engine's own flag for an option among the caller's.
func (e *Engine) FlagFor(r spec.Runtime, o Option) (Flag, bool) {
	return FindFlag(r, e.flags[o]...)
}

// Gives reports whether r sets an option, in its field or by the engine's own flag.
func (e *Engine) Gives(r spec.Runtime, o Option) bool {
	_, typed := o.In(r)
	_, flagged := e.FlagFor(r, o)
	return typed || flagged
}

// Size returns a degree of parallelism as the engine will see it.
func (e *Engine) Size(r spec.Runtime, o Option) int {
	value, _ := o.In(r)
	if flag, ok := e.FlagFor(r, o); ok {
		value = flag.Value
	}
	n, _ := strconv.ParseInt(value, 10, 16)
	return max(1, int(n))
}

// FindFlag returns the last of the caller's flags that has one of these names.
func FindFlag(r spec.Runtime, names ...string) (Flag, bool) {
	for i, arg := range slices.Backward(r.ExtraArgs) {
		name, value, joined := strings.Cut(arg, "=")
		if name = strings.ReplaceAll(name, "_", "-"); !slices.Contains(names, name) {
			continue
		}
		if !joined && i+1 < len(r.ExtraArgs) {
			value = r.ExtraArgs[i+1]
		}
		return Flag{name, value, ExtraArgsPath.Index(i)}, true
	}
	for _, name := range names {
		for key, value := range r.Flags {
			if dashed(key) == name && value != false {
				return Flag{name, strings.Join(words(value), " "), FlagsPath.Field(key)}, true
			}
		}
	}
	return Flag{}, false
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
