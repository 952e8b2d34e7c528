package autoscale

import (
	"slices"
	"time"
)

// recent is how many of the latest points must agree before load counts as having risen.
const recent = 3

// Point is one reading of a rule's metric.
type Point struct {
	At time.Time
	// Value is for each healthy replica, or else a latency or a query's result.
	Value float64
	// Healthy is how many replicas the value was spread over.
	Healthy int
}

// load is the point's value as if one replica had it all. It stays the same when the count changes.
func (p Point) load() float64 { return p.Value * float64(max(1, p.Healthy)) }

// Series is the latest window of a rule's readings. The zero Series has none.
type Series struct {
	// since is when the readings began, which may be before the first that is kept.
	since  time.Time
	points []Point
}

// Add appends a point, and drops those that have left the window.
func (s *Series) Add(p Point, window time.Duration) {
	if s.since.IsZero() {
		s.since = p.At
	}
	s.points = append(s.points, p)
	first := slices.IndexFunc(s.points, func(old Point) bool { return p.At.Sub(old.At) < window })
	if first < 0 {
		first = len(s.points) - 1
	}
	s.points = s.points[first:]
}

// Set is Add for a point that sums up the window by itself, as a percentile does.
func (s *Series) Set(p Point) { s.Add(p, 0) }

// Latest returns the last point, if there is any.
func (s Series) Latest() (Point, bool) {
	if len(s.points) == 0 {
		return Point{}, false
	}
	return s.points[len(s.points)-1], true
}

func mean(points []Point, of func(Point) float64) float64 {
	var sum float64
	for _, p := range points {
		sum += of(p)
	}
	return sum / float64(len(points))
}

// recentLoad returns the least and the median load of the recent points.
func (s Series) recentLoad() (least, median float64) {
	var loads []float64
	for _, p := range s.points[max(0, len(s.points)-recent):] {
		loads = append(loads, p.load())
	}
	slices.Sort(loads)
	return loads[0], loads[len(loads)/2]
}

// settled returns the points but for those that are too new to tell a rise from a spike.
func (s Series) settled() []Point {
	return s.points[:max(1, len(s.points)-recent+1)]
}

// peak returns the highest load that lasted for as many points in a row as a rise takes.
func (s Series) peak() (peak float64) {
	for end := recent; end <= len(s.points); end++ {
		least := s.points[end-1].load()
		for _, p := range s.points[end-recent : end] {
			least = min(least, p.load())
		}
		peak = max(peak, least)
	}
	return peak
}
