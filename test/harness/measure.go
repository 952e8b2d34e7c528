package harness

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
)

// Compare takes two measurements in each round, and reports the median of each and of the rounds' ratios.
// They take turns at going first, so that neither gains from a machine that warms up or slows down.
func Compare(b *testing.B, rounds int, unit string, measure, baseline func() float64) {
	b.Helper()
	ours, theirs, ratios := make([]float64, rounds), make([]float64, rounds), make([]float64, rounds)
	for i := range rounds {
		if i%2 == 0 {
			ours[i], theirs[i] = measure(), baseline()
		} else {
			theirs[i], ours[i] = baseline(), measure()
		}
		ratios[i] = ours[i] / theirs[i]
	}
	b.Logf("by round: %.4g %s against %.4g, or %.2f times", ours, unit, theirs, ratios)
	Report(b, Median(ours), unit)
	Report(b, Median(theirs), "baseline-"+unit)
	Report(b, Median(ratios), "times-baseline")
}

// Report replaces the time of the whole benchmark, which is mostly its preparation, with a figure.
func Report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

// Median returns the middle value, or the higher of two.
func Median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// CPUTime returns the user and system time that running processes have taken so far, in steps of 10 ms.
func CPUTime(b *testing.B, pids ...int) (total time.Duration) {
	b.Helper()
	for _, pid := range pids {
		times, err := (&process.Process{Pid: int32(pid)}).Times()
		require.NoError(b, err)
		total += time.Duration((times.User + times.System) * float64(time.Second))
	}
	return total
}
