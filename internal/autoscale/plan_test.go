package autoscale_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"infergate/internal/autoscale"
	"infergate/internal/spec"
)

// planned is a deployment that takes on whatever Plan decides, a second at a time from 08:00 UTC.
type planned struct {
	autoscale.Deployment
	now    time.Time
	last   autoscale.Outcome
	events []string
	// loads has the steady load that each rule reads.
	loads []float64
}

func newPlanned(count int) *planned {
	p := &planned{now: time.Date(2026, 1, 5, 8, 0, 0, 0, time.UTC)}
	p.Count, p.PrefillCount = count, 1
	return p
}

func (p *planned) withRule(rule spec.Rule, load float64) *planned {
	p.Rules, p.loads = append(p.Rules, autoscale.Rule{Rule: rule}), append(p.loads, load)
	return p
}

// withSchedule asks for three replicas from 08:01 to 08:02.
func (p *planned) withSchedule() *planned {
	p.Timetable = autoscale.NewTimetable([]spec.Schedule{{Cron: "1 8 * * *", TimeZone: "UTC", DurationSeconds: 60, MinReplicas: 3}})
	return p
}

func (p *planned) sleepsAfter(seconds int) *planned {
	p.Scaling.IdleSeconds = &seconds
	return p
}

func (p *planned) run(seconds int) *planned {
	for range seconds {
		p.now = p.now.Add(time.Second)
		for i, load := range p.loads {
			p.Rules[i].Series.Add(autoscale.Point{At: p.now, Value: load, Healthy: 1}, window*time.Second)
		}
		p.last = autoscale.Plan(p.Deployment, p.last.Timers, p.now)
		p.Target = p.last.Target
		for _, e := range p.last.Events {
			p.events = append(p.events, e.Reason)
		}
	}
	return p
}

func TestItSleepsOnceAfterItsIdleLimit(t *testing.T) {
	p := newPlanned(2).sleepsAfter(10)
	assert.False(t, p.run(10).Asleep)
	assert.True(t, p.run(1).Asleep)
	assert.Equal(t, []string{"Sleeping"}, p.run(100).events)
	assert.Equal(t, 2, p.Count, "it wakes to the count that it had")

	p.Scaling.IdleSeconds = nil
	assert.False(t, p.run(1).Asleep)
	assert.False(t, newPlanned(0).sleepsAfter(10).run(100).Asleep, "a request must not wake what was scaled to 0")
}

func TestWhatRestartsTheIdleClock(t *testing.T) {
	for name, happen := range map[string]func(*planned){
		"a running request":            func(p *planned) { p.Busy = true },
		"a request between two plans":  func(p *planned) { p.LastRequest = p.now },
		"one timed by a slower clock":  func(p *planned) { p.LastRequest = p.now.Add(-time.Hour) },
		"a count that was set by hand": func(p *planned) { p.ManualAt = p.now },
		"a replica that is loading":    func(p *planned) { p.Preparing = true },
		"a new leader":                 func(p *planned) { p.last.Timers = autoscale.Timers{} },
	} {
		p := newPlanned(1).sleepsAfter(10).run(9)
		happen(p)
		p.run(1)
		p.Busy, p.Preparing = false, false
		assert.False(t, p.run(9).Asleep, name)
		assert.True(t, p.run(1).Asleep, name)
	}
}

func TestAScheduleWakesRaisesAndGivesBack(t *testing.T) {
	p := newPlanned(1).withSchedule().sleepsAfter(10)
	assert.Equal(t, autoscale.Target{Count: 1, PrefillCount: 1, Asleep: true}, p.run(59).Target)
	raised := autoscale.Target{Count: 3, PrefillCount: 1, Raised: &autoscale.Raised{From: 1, To: 3}}
	assert.Equal(t, raised, p.run(1).Target)
	assert.Equal(t, raised, p.run(59).Target)
	assert.Equal(t, autoscale.Target{Count: 1, PrefillCount: 1}, p.run(1).Target)
	assert.Equal(t, []string{"Sleeping", "Scheduled", "Woken", "Scheduled"}, p.events)
}

func TestACountSetDuringAScheduleOutlastsIt(t *testing.T) {
	p := newPlanned(1).withSchedule().run(90)
	p.Count = 5
	assert.Equal(t, autoscale.Target{Count: 5, PrefillCount: 1}, p.run(90).Target)
}

func TestRulesKeepToAScheduleAndLowerTheCountAfterIt(t *testing.T) {
	p := newPlanned(1).withSchedule().withRule(target(2), 0)
	assert.Equal(t, autoscale.Target{Count: 3, PrefillCount: 1}, p.run(119).Target)
	assert.Equal(t, 1, p.run(1).Count)
	assert.Equal(t, []string{"Scheduled", "Autoscaled"}, p.events)
}

func TestEachCountFollowsItsOwnRulesAndEachRuleSaysWhy(t *testing.T) {
	prefill := target(2)
	prefill.Prefill = true
	p := newPlanned(1).withRule(prefill, 6).withRule(target(2), 4).withRule(target(2), 8).run(3)
	assert.Equal(t, autoscale.Target{Count: 4, PrefillCount: 3}, p.Target)
	assert.ElementsMatch(t, []int{0, 2}, p.last.Triggered)
	assert.Contains(t, p.last.Reasons[0], "It changed the prefill count from 1 to 3.")
	assert.Contains(t, p.last.Reasons[1], "It proposes 2, but another rule wants more.")
	assert.Contains(t, p.last.Reasons[2], "It changed the count from 1 to 4.")
}

func TestRulesRestWhileItSleeps(t *testing.T) {
	p := newPlanned(1).sleepsAfter(10).withRule(target(2), 8)
	p.Asleep = true
	assert.Equal(t, 1, p.run(100).Count)
	assert.Empty(t, p.events)
}
