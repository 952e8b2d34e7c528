package autoscale

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// The metrics of the sources KERNEL and GATEWAY.
const (
	CPU    = "cpu_util"
	Memory = "mem_util"
	GPU    = "gpu_util"

	Concurrency = "concurrency"
	Requests    = "requests_per_minute"
	Tokens      = "tokens_per_second"
	FirstToken  = "ttft_p95_seconds"
)

var (
	names = map[spec.MetricSource][]string{
		spec.SourceKernel:  {CPU, Memory, GPU},
		spec.SourceGateway: {Concurrency, Requests, Tokens, FirstToken},
		spec.SourceEngine:  {engine.MetricRunning, engine.MetricWaiting, engine.MetricKVCache},
	}
	seriesName = regexp.MustCompile(`^[a-zA-Z_:][a-zA-Z0-9_:]*$`)
)

// Shared reports whether a rule's metric is a load that the replicas divide among them. Any other metric,
// such as a latency, must not be multiplied by the extra replicas that run during a rollout.
func Shared(r spec.Rule) bool {
	switch r.MetricSource {
	case spec.SourcePrometheus:
		return false
	case spec.SourceEngine:
		return true
	}
	return r.MetricName != FirstToken && r.MetricName != Memory
}

// Surroundings are what a rule's metric depends on.
type Surroundings struct {
	// Engine is nil if the deployment has no revision yet. Then only the name is checked.
	Engine *engine.Engine
	// Slots are those of the replicas that the rule scales.
	Slots spec.Slots
	// Local is true on a local group, and Prometheus if the group names a server.
	Local, Prometheus bool
}

// Check refuses a metric that cannot be read, and names those that can.
func Check(r spec.Rule, in Surroundings) error {
	var p fault.Problems
	name, known := r.MetricName, names[r.MetricSource]
	for source, offered := range names {
		if source != r.MetricSource && r.MetricSource != spec.SourcePrometheus && slices.Contains(offered, name) {
			p.Add("metricName", "is %q, which is a metric of the source %s; choose that source, or %s", name, source, fault.List("or", known))
			return p.Err()
		}
	}
	const addPrometheus = "set prometheus-url for the resource group in the server's configuration"
	switch {
	case strings.TrimSpace(name) == "": // The rule's own check says so.
	case r.MetricSource == spec.SourcePrometheus:
		if !in.Prometheus {
			p.Add("metricSource", "is PROMETHEUS, but there is no server to ask; %s, or use GATEWAY, INFERENCE_FRAMEWORK or KERNEL", addPrometheus)
		}
	case r.MetricSource == spec.SourceEngine:
		checkSeries(&p, name, in.Engine)
	case !slices.Contains(known, name):
		p.Add("metricName", "is %q, but the source %s has %s", name, r.MetricSource, fault.List("and", known))
	case in.Engine == nil || r.MetricSource != spec.SourceKernel:
	case name == GPU && !in.has(spec.SlotCUDA):
		p.Add("metricName", "is %s, but the replicas have no %s; give them one, or use %s or %s", GPU, spec.SlotCUDA, CPU, Memory)
	case name == GPU && !in.Local && !in.Prometheus:
		p.Add("metricName", "is %s, which on Kubernetes comes from DCGM through Prometheus; %s, or use %s or %s", GPU, addPrometheus, CPU, Memory)
	case name == CPU && !in.Local && !in.has(spec.SlotCPU):
		p.Add("metricName", "is %s, which on Kubernetes is a percentage of the slot %s; give the replicas that slot", CPU, spec.SlotCPU)
	case name == Memory && !in.Local && !in.has(spec.SlotMemory):
		p.Add("metricName", "is %s, which on Kubernetes is a percentage of the slot %s; give the replicas that slot", Memory, spec.SlotMemory)
	}
	return p.Err()
}

func (s Surroundings) has(slot string) bool {
	return slices.ContainsFunc(s.Slots.Entries, func(e spec.Slot) bool { return e.ResourceType == slot })
}

func checkSeries(p *fault.Problems, name string, e *engine.Engine) {
	portable := names[spec.SourceEngine]
	usable := portable
	if e != nil {
		usable = slices.Sorted(maps.Keys(e.Metrics.Series))
	}
	instead := "use " + fault.List("or", append(slices.Clone(usable), "a series by its own name"))
	switch {
	case e != nil && e.Metrics.Path == "":
		p.Add("metricSource", "is INFERENCE_FRAMEWORK, but %s reports no metrics on its serving port; use GATEWAY, KERNEL or PROMETHEUS", e.Name)
	case slices.Contains(usable, name):
	case slices.Contains(portable, name):
		p.Add("metricName", "is %q, which %s does not report; %s", name, e.Name, instead)
	case !seriesName.MatchString(name):
		p.Add("metricName", "is %q, which is not the name of a series; %s. Labels and functions take the source PROMETHEUS", name, instead)
	// The series of every known engine have a prefix, so this is probably a misspelling of a portable name.
	case e != engine.Custom && e != nil && !strings.ContainsAny(name, "_:"):
		p.Add("metricName", "is %q, which %s does not report; %s", name, e.Name, instead)
	}
}
