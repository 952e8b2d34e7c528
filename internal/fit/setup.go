package fit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"infergate/internal/deployer"
	"infergate/internal/spec"
)

// usualUtilization is the part of a device that engines take unless they are told.
const usualUtilization = 0.92

// bitsOfType has the bits of each value by a word in the name of its type, the longest words first.
var bitsOfType = []struct {
	word string
	bits float64
}{{"float32", 32}, {"q8_0", 8.5}, {"q4_0", 4.5}, {"fp8", 8}, {"f32", 32}, {"int8", 8}, {"bitsandbytes", 4}, {"16", 16}, {"half", 16}}

func bitsOf(name string) float64 {
	for _, t := range bitsOfType {
		if strings.Contains(strings.ToLower(name), t.word) {
			return t.bits
		}
	}
	return 0
}

// SetupOf reads the engine's command line, on which the typed fields and the caller's own flags have come together.
// It leaves DeviceBytes for the caller to set.
func SetupOf(revision spec.Revision, t deployer.Template) Setup {
	main := t.Pod.Spec.Containers[0]
	args := strings.Fields(strings.NewReplacer("=", " ", "'", "").Replace(strings.Join(slices.Concat(main.Command, main.Args), " ")))
	flag := func(names ...string) (value string) {
		for i := 1; i < len(args); i++ {
			if slices.Contains(names, args[i-1]) {
				value = args[i]
			}
		}
		return value
	}
	number := func(names ...string) float64 {
		n, _ := strconv.ParseUint(flag(names...), 10, 32)
		return float64(n)
	}
	runtime := revision.Runtime
	copies := max(1, number("--data-parallel-size", "--dp-size"))
	s := Setup{
		Devices: max(1, float64(t.Devices())/copies), Usable: *cmp.Or(runtime.GPUMemoryUtilization, new(usualUtilization)),
		Context:    cmp.Or(number("--max-model-len", "--context-length", "--ctx-size", "-c"), float64(*cmp.Or(runtime.MaxModelLen, new(0)))),
		WeightBits: cmp.Or(bitsOf(flag("--quantization")), bitsOf(flag("--dtype"))),
		CacheBits:  bitsOf(flag("--kv-cache-dtype")),
	}
	if keys, values := bitsOf(flag("--cache-type-k", "-ctk")), bitsOf(flag("--cache-type-v", "-ctv")); keys+values > 0 {
		s.CacheBits = (cmp.Or(keys, 16) + cmp.Or(values, 16)) / 2
	}
	if tensor := number("--tensor-parallel-size", "-tp", "--tp-size", "--tp"); tensor > 0 { // it may leave devices unused
		s.Devices = tensor * max(1, number("--pipeline-parallel-size", "-pp", "--pp-size"))
	}
	s.Stages = min(s.Devices, max(1, number("--pipeline-parallel-size", "-pp", "--pp-size")))
	return s
}
