package autoscale_test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"infergate/internal/autoscale"
	"infergate/internal/engine"
	"infergate/internal/spec"
)

// TestMain seeds the property test. -rapid.seed=0 on the command line makes it random.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "150")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

const window = 20

func number(f float64) *decimal.Decimal { return new(decimal.NewFromFloat(f)) }

func target(t float64) spec.Rule {
	return spec.Rule{MetricName: "load", Target: number(t), StepSize: 1, TimeWindow: window, MaxReplicas: new(10)}
}

func thresholds(low, high float64, step int) spec.Rule {
	return spec.Rule{MetricName: "load", MinThreshold: number(low), MaxThreshold: number(high), StepSize: step, TimeWindow: window, MaxReplicas: new(10)}
}

// fleet is a deployment on a fake clock, whose healthy replicas share a load.
type fleet struct {
	autoscale.Input
	// startTicks is how long a replica takes to turn healthy, and ages how long each has had.
	startTicks int
	ages       []int
	// blind is the index of a rule without data, plus one.
	blind   int
	history []int
}

func newFleet(count int, rules ...spec.Rule) *fleet {
	f := &fleet{Input: autoscale.Input{Now: time.Unix(1e9, 0), Count: count}, history: []int{count}, ages: slices.Repeat([]int{1000}, count)}
	for _, r := range rules {
		f.Rules = append(f.Rules, autoscale.Rule{Rule: r})
	}
	return f
}

func (f *fleet) run(ticks int, load float64) *fleet {
	for range ticks {
		f.Now = f.Now.Add(time.Second)
		healthy := 0
		for i := range f.ages {
			if f.ages[i]++; f.ages[i] > f.startTicks {
				healthy++
			}
		}
		for i := range f.Rules {
			if r := &f.Rules[i]; i+1 != f.blind {
				r.Series.Add(autoscale.Point{At: f.Now, Value: load / float64(max(1, healthy)), Healthy: healthy}, time.Duration(r.TimeWindow)*time.Second)
			}
		}
		if d := autoscale.Decide(f.Input); d.Winner >= 0 {
			f.Count, f.ChangedAt, f.Rules[d.Winner].TriggeredAt = d.Count, f.Now, f.Now
			f.history = append(f.history, d.Count)
			f.ages = append(f.ages, make([]int, d.Count)...)[:d.Count]
		}
	}
	return f
}

func TestCountsUnderSteadyLoad(t *testing.T) {
	bounded := thresholds(0, 1, 3)
	bounded.MaxReplicas = new(4)
	raised := target(2)
	raised.MinReplicas = new(3)
	for name, c := range map[string]struct {
		rules []spec.Rule
		load  float64
		want  []int
	}{
		"a target sizes in one move":         {[]spec.Rule{target(2)}, 8, []int{1, 4}},
		"and down in one":                    {[]spec.Rule{target(2)}, 3, []int{9, 2}},
		"within the tolerance":               {[]spec.Rule{target(2)}, 8.7, []int{4}},
		"no traffic is data":                 {[]spec.Rule{target(2)}, 0, []int{4, 1}},
		"thresholds step":                    {[]spec.Rule{thresholds(0.5, 2, 1)}, 8, []int{1, 2, 3, 4}},
		"on a threshold is not outside":      {[]spec.Rule{thresholds(0.1, 0.2, 1)}, 0.3, []int{3}},
		"bounds clamp a step":                {[]spec.Rule{bounded}, 100, []int{2, 4}},
		"a lower bound raises":               {[]spec.Rule{raised}, 0, []int{1, 3}},
		"no step that would be undone":       {[]spec.Rule{thresholds(3, 3.5, 1)}, 8, []int{2, 3}},
		"the highest proposal wins":          {[]spec.Rule{target(4), target(2)}, 8, []int{1, 4}},
		"a content rule holds the count":     {[]spec.Rule{target(8), thresholds(1, 3, 1)}, 8, []int{4}},
		"an absurd value stays within bound": {[]spec.Rule{target(1e-9)}, 1e300, []int{1, 10}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(c.want[0], c.rules...)
			f.startTicks = 10
			assert.Equal(t, c.want, f.run(20*window, c.load).history)
		})
	}
}

func TestReplicasThatAreStartingCount(t *testing.T) {
	for _, rule := range []spec.Rule{target(2), thresholds(0.5, 2, 1)} {
		f := newFleet(1, rule)
		f.startTicks = 10 * window
		assert.Equal(t, 4, slices.Max(f.run(30*window, 8).history))
		assert.Equal(t, 4, f.Count)
	}
}

func TestUpIsQuickAndDownWaitsForAWholeWindow(t *testing.T) {
	f := newFleet(1, target(2)).run(5*window, 0)
	assert.Equal(t, []int{1, 4}, f.run(3, 8).history)
	assert.Equal(t, 4, f.run(window-1, 0).Count)
	assert.Equal(t, 1, f.run(1, 0).Count)

	// A new leader has no readings.
	f = newFleet(4, target(2))
	assert.Equal(t, 4, f.run(window, 0).Count)
	assert.Equal(t, 1, f.run(1, 0).Count)
}

func TestAManualCountHoldsForAWindow(t *testing.T) {
	for load, want := range map[float64]int{0: 1, 16: 8} {
		f := newFleet(4, target(2))
		f.ManualAt = f.Now.Add(5 * time.Second)
		assert.Equal(t, 4, f.run(window+4, load).Count)
		assert.Equal(t, want, f.run(1, load).Count)
	}
}

func TestARuleWithoutDataKeepsTheCountFromFallingButNotFromRising(t *testing.T) {
	f := newFleet(4, target(2), target(2))
	f.blind = 1
	assert.Equal(t, 4, f.run(5*window, 0).Count)
	assert.Equal(t, 6, f.run(5, 12).Count)
}

func TestItNeverFlapsUnderSteadyLoadOrLeavesItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		most := 0
		rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) spec.Rule {
			low := rapid.Float64Range(0.1, 10).Draw(t, "low")
			r := target(low)
			if rapid.Bool().Draw(t, "thresholds") {
				r = thresholds(low, low+rapid.Float64Range(0.01, 5).Draw(t, "gap"), rapid.IntRange(1, 4).Draw(t, "step"))
			}
			r.TimeWindow, r.MaxReplicas = rapid.IntRange(1, window).Draw(t, "window"), new(rapid.IntRange(1, 20).Draw(t, "rule's max"))
			return r
		}), 1, 3).Draw(t, "rules")
		for _, r := range rules {
			most = max(most, *r.MaxReplicas)
		}
		f := newFleet(rapid.IntRange(0, 25).Draw(t, "count"), rules...)
		f.Min = rapid.IntRange(0, 4).Draw(t, "min")
		f.Max = rapid.IntRange(max(1, f.Min), 20).Draw(t, "max")
		f.startTicks = rapid.IntRange(0, 2*window).Draw(t, "start")
		load := rapid.Float64Range(0, 100).Draw(t, "load")
		f.run(30*window, load)

		for _, count := range f.history[1:] {
			require.GreaterOrEqual(t, count, max(1, f.Min))
			require.LessOrEqual(t, count, min(f.Max, max(most, f.Min)))
		}
		// A step may overshoot and be partly taken back, but nothing that was taken back returns.
		peak := slices.Index(f.history[min(1, len(f.history)-1):], slices.Max(f.history[min(1, len(f.history)-1):])) + 1
		require.True(t, slices.IsSortedFunc(f.history[peak:], func(a, b int) int { return b - a }), "%v", f.history)
		settled := len(f.history)
		require.Len(t, f.run(5*window, load).history, settled)
	})
}

func TestSchedulesFollowTheirZone(t *testing.T) {
	for _, c := range []struct {
		name, cron, at string
		on             bool
	}{
		{"at the start, in winter", "0 9 * * 1-5", "2026-01-05T08:00:00Z", true},
		{"just before", "0 9 * * 1-5", "2026-01-05T07:59:59Z", false},
		{"the last second", "0 9 * * 1-5", "2026-01-05T08:59:59Z", true},
		{"at the end", "0 9 * * 1-5", "2026-01-05T09:00:00Z", false},
		{"on a Sunday", "0 9 * * 1-5", "2026-01-04T08:30:00Z", false},
		{"an hour earlier in summer", "0 9 * * 1-5", "2026-07-06T07:00:00Z", true},
		{"and over by then", "0 9 * * 1-5", "2026-07-06T08:30:00Z", false},
		{"past midnight", "30 23 * * *", "2026-01-05T23:15:00Z", true},
		{"a time that the clocks skip", "30 2 * * *", "2026-03-29T01:30:00Z", true},
		{"not before it would have come", "30 2 * * *", "2026-03-29T01:29:00Z", false},
		{"nor for longer", "30 2 * * *", "2026-03-29T02:30:00Z", false},
		{"nor on the next day by the old offset", "30 2 * * *", "2026-03-30T02:00:00Z", false},
		{"a time that comes twice, the first", "30 2 * * *", "2026-10-25T00:45:00Z", true},
		{"and the second", "30 2 * * *", "2026-10-25T01:45:00Z", true},
	} {
		at, err := time.Parse(time.RFC3339, c.at)
		require.NoError(t, err)
		timetable := autoscale.NewTimetable([]spec.Schedule{{Cron: c.cron, TimeZone: "Europe/Berlin", DurationSeconds: 3600, MinReplicas: 2}})
		assert.Equal(t, c.on, timetable.At(at).MinReplicas == 2, c.name)
	}
}

func TestAMetricThatCannotWorkIsRefusedWithThoseThatCan(t *testing.T) {
	gpu := spec.Slots{Entries: []spec.Slot{{ResourceType: spec.SlotCUDA}}}
	for _, c := range []struct {
		source spec.MetricSource
		name   string
		in     autoscale.Surroundings
		want   string
	}{
		{spec.SourceGateway, "concurrency", autoscale.Surroundings{}, ""},
		{spec.SourceGateway, "rps", autoscale.Surroundings{}, "requests_per_minute"},
		{spec.SourceGateway, "waiting", autoscale.Surroundings{}, "of the source INFERENCE_FRAMEWORK"},
		{spec.SourceEngine, "vllm:num_preemptions_total", autoscale.Surroundings{Engine: engine.VLLM}, ""},
		{spec.SourceEngine, "queued", autoscale.Surroundings{Engine: engine.VLLM}, "waiting"},
		{spec.SourceEngine, "queued", autoscale.Surroundings{Engine: engine.Custom}, ""},
		{spec.SourceEngine, "waiting", autoscale.Surroundings{Engine: engine.Custom}, "by its own name"},
		{spec.SourceEngine, "kv_cache_usage", autoscale.Surroundings{Engine: engine.TGI}, "running"},
		{spec.SourceEngine, "rate(x[1m])", autoscale.Surroundings{}, "PROMETHEUS"},
		{spec.SourceKernel, "cpu_util", autoscale.Surroundings{Engine: engine.VLLM, Local: true}, ""},
		{spec.SourceKernel, "cpu_util", autoscale.Surroundings{Engine: engine.VLLM}, "the slot cpu"},
		{spec.SourceKernel, "gpu_util", autoscale.Surroundings{Engine: engine.VLLM, Local: true}, "no cuda.device"},
		{spec.SourceKernel, "gpu_util", autoscale.Surroundings{Engine: engine.VLLM, Slots: gpu}, "prometheus-url"},
		{spec.SourceKernel, "gpu_util", autoscale.Surroundings{Engine: engine.VLLM, Slots: gpu, Prometheus: true}, ""},
		{spec.SourcePrometheus, "up", autoscale.Surroundings{}, "prometheus-url"},
	} {
		err := autoscale.Check(spec.Rule{MetricSource: c.source, MetricName: c.name}, c.in)
		if c.want == "" {
			assert.NoError(t, err, c.name)
		} else {
			assert.ErrorContains(t, err, c.want, c.name)
		}
	}
}

func TestATargetRuleTellsARiseFromASpikeAndFromBursts(t *testing.T) {
	short := target(2)
	short.TimeWindow = 5
	assert.Equal(t, []int{1, 4}, newFleet(1, short).run(window, 0).run(1, 3).run(window, 8).history)
	assert.Equal(t, []int{1}, newFleet(1, target(2)).run(2*window, 1).run(2, 8).run(2*window, 1).history)

	f := newFleet(1, target(2))
	for range 5 * window {
		f.run(1, 12).run(1, 0)
	}
	assert.Equal(t, []int{1, 3}, f.history)

	f = newFleet(1, target(2))
	for range window {
		f.run(5, 12).run(5, 0)
	}
	assert.Equal(t, []int{1, 6}, f.history)
}
