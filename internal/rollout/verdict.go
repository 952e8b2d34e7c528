package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"infergate/internal/spec"
)

const (
	// A revision that is far too slow fails after so many requests, as it might never get through them all.
	hopelessAfter, hopelessFactor = 10, 2
	// Times that differ by less than these are noise, whatever their ratio.
	firstTokenNoise, tokenTimeNoise = 10 * time.Millisecond, time.Millisecond
)

// Sample is what one request of a trial has shown. It is stored as JSON.
type Sample struct {
	// Skipped is true if the current revision did not answer it, so that there was nothing to compare.
	Skipped bool `json:"skipped,omitzero"`
	// Failed is true if only the new revision did not.
	Failed bool `json:"failed,omitzero"`
	// Difference names the respect in which the answers disagree, or is empty.
	Difference string `json:"difference,omitzero"`
	// Chance is how likely a disagreement was from sampling alone.
	Chance    float64 `json:"chance,omitzero"`
	Current   Timing  `json:"current,omitzero"`
	Candidate Timing  `json:"candidate,omitzero"`
	// End, in a sample that has nothing else, says why no more will come.
	End string `json:"end,omitzero"`
}

// Timing is how fast an answer came. A time that does not apply is 0.
type Timing struct {
	FirstToken time.Duration `json:"firstToken,omitzero"`
	TokenTime  time.Duration `json:"tokenTime,omitzero"`
}

// Findings are a trial's figures so far.
type Findings struct {
	// Requests counts those that the current revision answered.
	Requests int `json:"requests,omitzero"`
	// Agreement is nil until both revisions have answered a request.
	Agreement *float64 `json:"agreement,omitzero"`
	Current   Evidence `json:"current,omitzero"`
	Candidate Evidence `json:"candidate,omitzero"`
}

// judgement is all that follows from a trial's samples.
type judgement struct {
	Findings
	// compared has the samples that both revisions answered.
	compared []Sample
	// objection says why the new revision has failed, and end why there will be no more samples.
	objection, end string
}

// judge counts the first settings.Requests of the samples that were not skipped.
func judge(settings spec.Trial, samples []Sample) (j judgement) {
	for _, s := range samples {
		switch {
		case j.Requests == settings.Requests:
		case s.End != "":
			j.end = s.End
		case s.Skipped:
			j.Current.Errors++
		case s.Failed:
			j.Requests, j.Candidate.Errors = j.Requests+1, j.Candidate.Errors+1
		default:
			j.Requests, j.compared = j.Requests+1, append(j.compared, s)
		}
	}
	j.Current.Requests, j.Candidate.Requests = j.Requests+j.Current.Errors, j.Requests
	j.Current.Timing, j.Candidate.Timing = j.quantile(0.95)
	if len(j.compared) > 0 {
		j.Agreement = new(j.agreement())
	}
	objections := []string{j.tooManyErrors(settings), j.tooDifferent(settings)}
	j.objection = sentences(append(objections, j.tooSlow(settings)...)...)
	return j
}

// agreement is the share of answers that agree, of those that would have if the two revisions were the same.
func (j judgement) agreement() float64 {
	var agreed, expected float64
	for _, s := range j.compared {
		if expected += 1 - s.Chance; s.Difference == "" {
			agreed++
		}
	}
	if agreed >= expected {
		return 1
	}
	return agreed / expected
}

// quantile returns the times that the share q of each revision's answers did not exceed.
func (j judgement) quantile(q float64) (current, candidate Timing) {
	of := func(get func(Sample) time.Duration) time.Duration {
		var all []time.Duration
		for _, s := range j.compared {
			if d := get(s); d > 0 {
				all = append(all, d)
			}
		}
		if slices.Sort(all); len(all) == 0 {
			return 0
		}
		return all[part(q, len(all))-1]
	}
	current.FirstToken = of(func(s Sample) time.Duration { return s.Current.FirstToken })
	current.TokenTime = of(func(s Sample) time.Duration { return s.Current.TokenTime })
	candidate.FirstToken = of(func(s Sample) time.Duration { return s.Candidate.FirstToken })
	candidate.TokenTime = of(func(s Sample) time.Duration { return s.Candidate.TokenTime })
	return current, candidate
}

// tooManyErrors objects as soon as the rest of the requests could not bring the rate down to its limit.
func (j judgement) tooManyErrors(settings spec.Trial) string {
	if float64(j.Candidate.Errors)/float64(settings.Requests) <= *settings.MaxErrorRate {
		return ""
	}
	return fmt.Sprintf("It failed %d of %s that the current revision answered, where maxErrorRate is %g.",
		j.Candidate.Errors, plural(j.Requests, "request"), *settings.MaxErrorRate)
}

func (j judgement) tooDifferent(settings spec.Trial) string {
	if j.Requests < settings.Requests || j.Agreement == nil || *j.Agreement >= *settings.MinAgreement {
		return ""
	}
	counts := map[string]int{}
	for _, s := range j.compared {
		counts[s.Difference]++
	}
	delete(counts, "")
	var parts []string
	for _, respect := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%d in %s", counts[respect], respect))
	}
	return fmt.Sprintf("Its agreement is %.2f, where minAgreement is %g. Of %s, these differ: %s.",
		*j.Agreement, *settings.MinAgreement, plural(len(j.compared), "answer"), strings.Join(parts, ", "))
}

// tooSlow compares medians, since the slowest few of 50 requests say more of the machine than of the revision.
func (j judgement) tooSlow(settings spec.Trial) (objections []string) {
	limit := *settings.MaxLatencyRatio
	if j.Requests < settings.Requests {
		if limit *= hopelessFactor; len(j.compared) < hopelessAfter {
			return nil
		}
	}
	check := func(what string, before, after, noise time.Duration) {
		if ratio := float64(after) / float64(before); before > 0 && ratio > limit && (after-before).Abs() > noise {
			objections = append(objections, fmt.Sprintf("Its median %s is %s, against %s: %.3g times as long, where maxLatencyRatio is %g.",
				what, rounded(after), rounded(before), ratio, *settings.MaxLatencyRatio))
		}
	}
	before, after := j.quantile(0.5)
	check("time to the first token", before.FirstToken, after.FirstToken, firstTokenNoise)
	check("time for each further token", before.TokenTime, after.TokenTime, tokenTimeNoise)
	return objections
}

// summary gives the figures of a trial that has not failed.
func (j judgement) summary() (text string) {
	if j.Agreement != nil {
		text = fmt.Sprintf("Its agreement is %.2f over %s, with %s.", *j.Agreement, plural(j.Requests, "request"), plural(j.Candidate.Errors, "error"))
	}
	if n := j.Current.Errors; n > 0 {
		text = sentences(text, fmt.Sprintf("The current revision did not answer %s, which did not count.", plural(n, "request")))
	}
	return text
}

func rounded(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
