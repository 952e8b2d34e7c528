package autoscale

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"infergate/internal/spec"
)

const (
	// tolerance is how far from its target a metric may be without a change.
	tolerance = 0.1
	// warmUp is how long a metric is read before it can raise a count, so that one spike does not.
	warmUp = 2 * time.Second
	// epsilon keeps the noise of floating point from crossing a threshold that a value only touches.
	epsilon = 1e-9
)

// Rule is a rule, and what it has read.
type Rule struct {
	spec.Rule
	Series Series
	// TriggeredAt is when it last changed the count.
	TriggeredAt time.Time
}

// Window is how far back the rule looks.
func (r Rule) Window() time.Duration { return time.Duration(r.TimeWindow) * time.Second }

// Input is one count, decode or prefill, and the rules that scale it.
type Input struct {
	Now   time.Time
	Count int
	// Min and Max are the deployment's bounds. Max is 0 if it has none.
	Min, Max int
	// ManualAt is when a caller last set the count, and ChangedAt when anyone last changed it.
	ManualAt, ChangedAt time.Time
	Rules               []Rule
}

// Decision is a count, and what each rule said.
type Decision struct {
	Count int
	// Winner is the index of the rule that changed the count, or -1 if it stays.
	Winner    int
	Proposals []Proposal
}

// Proposal is the count that one rule wants, and why. The reason is empty if the rule has no data.
type Proposal struct {
	Count  int
	Reason string
}

// Decide lets the highest proposal win. A rule without data proposes the present count, as it might
// have wanted that many.
func Decide(in Input) Decision {
	d := Decision{Count: in.Count, Winner: -1}
	highest := -1
	for i, r := range in.Rules {
		d.Proposals = append(d.Proposals, in.propose(r))
		if highest < 0 || d.Proposals[i].Count > d.Proposals[highest].Count {
			highest = i
		}
	}
	if highest >= 0 && d.Proposals[highest].Count != in.Count {
		d.Count, d.Winner = d.Proposals[highest].Count, highest
	}
	return d
}

func (in Input) propose(r Rule) Proposal {
	if _, ok := r.Series.Latest(); !ok {
		return Proposal{Count: in.Count}
	}
	window := r.Window()
	if in.Now.Sub(in.ManualAt) < window {
		return Proposal{in.Count, fmt.Sprintf("The count was set by hand, and holds for %d s.", r.TimeWindow)}
	}

	var p Proposal
	if r.Target != nil {
		p = in.byTarget(r)
	} else {
		p = in.byThresholds(r)
	}
	watched := in.Now.Sub(r.Series.since)
	switch {
	case p.Count > in.Count && watched < min(warmUp, window):
		p = Proposal{in.Count, p.Reason + " It waits for another reading."}
	case p.Count < in.Count && (watched < window || in.Now.Sub(in.ChangedAt) < window):
		p = Proposal{in.Count, p.Reason + fmt.Sprintf(" Scaling down waits for a whole window of %d s.", r.TimeWindow)}
	case p.Count != in.Count && r.Target == nil && in.Now.Sub(r.TriggeredAt) < window:
		p = Proposal{in.Count, p.Reason + fmt.Sprintf(" Steps are at least %d s apart.", r.TimeWindow)}
	}
	return in.clamp(r, p)
}

// byTarget proposes the count at which a metric would be at its target.
func (in Input) byTarget(r Rule) Proposal {
	target := r.Target.InexactFloat64()
	capacity := target * float64(max(1, in.Count))
	least, median := r.Series.recentLoad()
	settled := mean(r.Series.settled(), Point.load)
	// While load climbs the mean trails it, and would raise the count bit by bit. So a rise goes by the
	// recent points once they agree, and by the mean only for load that comes in bursts.
	load := max(mean(r.Series.points, Point.load), median)
	switch ceiling := capacity * (1 + tolerance); {
	case least > ceiling: // The recent points agree.
	case settled > ceiling && in.Now.Sub(r.Series.since) >= r.Window():
		load = settled
	case load > ceiling:
		return Proposal{in.Count, fmt.Sprintf("%s has risen above its target of %s. It waits for another reading.", r.MetricName, r.Target)}
	default:
		// It does not fall to a count that any moment of the window would have raised.
		load = max(load, min(r.Series.peak(), capacity))
	}
	each := load / float64(max(1, in.Count))
	if math.Abs(each/target-1) <= tolerance+epsilon {
		return Proposal{in.Count, fmt.Sprintf("%s is %s at a count of %d, near its target of %s.", r.MetricName, formatValue(each), in.Count, r.Target)}
	}
	count := int(max(0, min(math.Ceil(load/target-epsilon), math.MaxInt32)))
	return Proposal{count, fmt.Sprintf("%s is %s at a count of %d, and its target of %s takes %d.", r.MetricName, formatValue(each), in.Count, r.Target, count)}
}

// byThresholds proposes to move by the rule's step if its metric is outside its thresholds.
func (in Input) byThresholds(r Rule) Proposal {
	load := mean(r.Series.points, Point.load)
	over := func(count int) bool {
		return r.MaxThreshold != nil && load/float64(max(1, count)) > r.MaxThreshold.InexactFloat64()+epsilon
	}
	each := mean(r.Series.points, func(p Point) float64 { return p.Value })
	says := func(value float64) string {
		return fmt.Sprintf("The mean of %s over %d s is %s", r.MetricName, r.TimeWindow, formatValue(value))
	}
	switch {
	// Replicas that are starting count, or a slow start would be answered with more and more of them.
	case over(in.Count):
		return Proposal{in.Count + r.StepSize, fmt.Sprintf("%s at a count of %d, above %s.", says(load/float64(max(1, in.Count))), in.Count, r.MaxThreshold)}
	case r.MinThreshold != nil && each < r.MinThreshold.InexactFloat64()-epsilon:
		count := max(0, in.Count-r.StepSize)
		for count < in.Count && over(count) {
			count++
		}
		if count == in.Count {
			return Proposal{count, fmt.Sprintf("%s, below %s, but one replica fewer would take it above %s.", says(each), r.MinThreshold, r.MaxThreshold)}
		}
		return Proposal{count, fmt.Sprintf("%s, below %s.", says(each), r.MinThreshold)}
	case r.MaxThreshold != nil && each > r.MaxThreshold.InexactFloat64()+epsilon:
		return Proposal{in.Count, fmt.Sprintf("%s, but a count of %d is enough once all are healthy.", says(each), in.Count)}
	}
	return Proposal{in.Count, says(each) + ", within its thresholds."}
}

// clamp holds a proposal to the rule's bounds and then to the deployment's. Only idleness goes below 1.
func (in Input) clamp(r Rule, p Proposal) Proposal {
	count := p.Count
	if r.MinReplicas != nil {
		count = max(count, *r.MinReplicas)
	}
	if r.MaxReplicas != nil {
		count = min(count, *r.MaxReplicas)
	}
	count = max(count, in.Min, 1)
	if in.Max > 0 {
		count = min(count, in.Max)
	}
	switch {
	case count > p.Count:
		return Proposal{count, p.Reason + fmt.Sprintf(" The lower bound is %d.", count)}
	case count < p.Count:
		return Proposal{count, p.Reason + fmt.Sprintf(" The upper bound is %d.", count)}
	}
	return p
}

// Round keeps four significant digits, which is all that a reading is good for.
func Round(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return rounded
}

func formatValue(value float64) string { return strconv.FormatFloat(Round(value), 'f', -1, 64) }
