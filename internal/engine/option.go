package engine

import (
	"fmt"
	"strconv"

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

// FlagFor finds the engine's own flag for an option among the caller's.
func (e *Engine) FlagFor(r spec.Runtime, o Option) (Flag, bool) {
	return e.FindFlag(r, e.flags[o]...)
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
		value = flag.Value()
	}
	n, _ := strconv.ParseInt(value, 10, 16)
	return max(1, int(n))
}
