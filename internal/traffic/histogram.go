package traffic

import (
	"maps"
	"math"
	"slices"
	"time"
)

// BucketsPerDoubling makes each bucket of a Histogram 9% wider than the one before.
const BucketsPerDoubling = 8

// Histogram counts durations by bucket. It is stored, so the meaning of a bucket's number never changes.
type Histogram map[int]int64

// UpperBound is the longest duration in a bucket, in seconds. Bucket 0 has all up to a millisecond.
func UpperBound(bucket int) float64 {
	return math.Exp2(float64(bucket)/BucketsPerDoubling) / 1000
}

func bucketOf(d time.Duration) int {
	return int(math.Ceil(BucketsPerDoubling * math.Log2(max(1, d.Seconds()*1000))))
}

// Observe counts a duration.
func (h *Histogram) Observe(d time.Duration) {
	if *h == nil {
		*h = Histogram{}
	}
	(*h)[bucketOf(d)]++
}

// Add returns the sum of two histograms.
func (h Histogram) Add(other Histogram) Histogram { return h.plus(other, 1) }

// Sub returns what h has beyond an earlier state of itself.
func (h Histogram) Sub(earlier Histogram) Histogram { return h.plus(earlier, -1) }

func (h Histogram) plus(other Histogram, sign int64) Histogram {
	sum := make(Histogram, len(h))
	maps.Copy(sum, h)
	for bucket, n := range other {
		if sum[bucket] += sign * n; sum[bucket] <= 0 {
			delete(sum, bucket)
		}
	}
	return sum
}

// Count returns how many durations there are.
func (h Histogram) Count() (count int64) {
	for _, n := range h {
		count += n
	}
	return count
}

// Quantile estimates the seconds that the share q of the durations do not exceed. It is 0 if there are none.
func (h Histogram) Quantile(q float64) float64 {
	rank := q * float64(h.Count())
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		n := float64(h[bucket])
		if rank <= n && n > 0 {
			lower := UpperBound(bucket - 1)
			return lower + (UpperBound(bucket)-lower)*rank/n
		}
		rank -= n
	}
	return 0
}
