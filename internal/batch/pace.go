package batch

import (
	"math/bits"
	"time"
)

const (
	firstWidth, mostWidth = 2, 256
	// worthwhile is by how much a doubled width has to raise the throughput.
	worthwhile = 1.1
	// A search is repeated after holdFor or holdRounds, whichever is longer, since replicas come and go.
	holdFor    = time.Minute
	holdRounds = 40
	// shortestRound keeps one fast answer from deciding anything.
	shortestRound = 500 * time.Millisecond

	// liveFor is how long after a live request more are expected.
	liveFor = time.Minute
	// liveSamples of them are judged together, by how much their mean time to the first token has grown.
	liveSamples    = 8
	fineBy, slowBy = 1.1, 1.25
)

// pace decides how many requests should be under way for one model, which is its width.
//
// It searches for the knee by doubling the width: past that, lines only wait in a queue, and throughput grows no more.
// While there are live requests it takes a quarter to three quarters of the knee, by how those fare.
type pace struct {
	// trying is the width that is being measured. It is 0 between searches.
	trying int
	// knee and fastest are the widths that the last search found enough, and best. kneeRate and fastestRate are their throughputs.
	knee, fastest         int
	kneeRate, fastestRate float64
	searchAt              time.Time
	round                 round

	// liveAt is when a live request was last seen, and quarters how much of the knee is taken meanwhile.
	liveAt   time.Time
	quarters int
	// usual is the shortest mean time to the first token that live requests have had lately.
	usual     time.Duration
	liveCount int64
	liveSum   time.Duration
}

// round is the lines that were sent at one width, and have been answered.
type round struct {
	began time.Time
	lines int
	work  float64
	took  time.Duration
}

func newPace(now time.Time) pace {
	return pace{trying: firstWidth, knee: firstWidth, fastest: firstWidth, quarters: 1, round: round{began: now}}
}

func (p *pace) live(now time.Time) bool { return now.Sub(p.liveAt) < liveFor }

func (p *pace) width(now time.Time) int {
	switch {
	case p.trying > 0:
		return p.trying
	case p.live(now):
		return max(1, p.knee*p.quarters/4)
	}
	return p.fastest
}

// beside returns how many lines may be under way beside so many live requests, which take their part of the width first.
func (p *pace) beside(live int, now time.Time) int {
	width := p.width(now)
	return max(width-live, width/4)
}

// answered takes a line that was sent at some time, and how much work its answer was.
func (p *pace) answered(sent, now time.Time, work float64) {
	r, width := &p.round, p.width(now)
	if sent.Before(r.began) {
		return
	}
	r.lines, r.work, r.took = r.lines+1, r.work+work, r.took+now.Sub(sent)
	if r.lines < max(6, 2*width) || now.Sub(r.began) < shortestRound {
		return
	}
	rate := float64(width) * r.work / r.took.Seconds() // by Little's law, which is blind to how the round began
	if p.trying == 0 {
		// Lines that take twice as long as they did wait in the engine's queue, as when it has lost replicas.
		speed := min(1, (rate/float64(width))/(p.fastestRate/float64(p.fastest)))
		if *r = (round{began: now}); speed < 0.5 || now.After(p.searchAt) && (!p.live(now) || p.quarters > 1) {
			half := max(1, uint(speed*float64(min(width, p.knee)))/2)
			p.trying, p.kneeRate, p.fastestRate = 1<<(bits.Len(half)-1), 0, 0 // engines' places are powers of two, mostly
		}
		return
	}
	if rate > p.fastestRate {
		p.fastest, p.fastestRate = p.trying, rate
	}
	if rate > worthwhile*p.kneeRate {
		p.knee, p.kneeRate = p.trying, rate
	}
	// One round may be unlucky, so it takes two without gain, unless live requests would suffer for that.
	if p.trying >= mostWidth || p.trying >= 4*p.knee || p.trying > p.knee && p.live(now) {
		// A line that waits in the engine takes a place the moment that it is free, which is too small a gain to measure in one round.
		p.fastest = min(mostWidth, max(p.fastest, 2*p.knee))
		p.hold(now)
	} else {
		p.trying, *r = min(mostWidth, 2*p.trying), round{began: now}
	}
}

func (p *pace) hold(now time.Time) {
	p.trying, p.searchAt = 0, now.Add(max(holdFor, holdRounds*now.Sub(p.round.began)))
	p.round = round{began: now}
}

// refused takes a line that the model had no room for.
func (p *pace) refused(sent, now time.Time) {
	if sent.Before(p.round.began) {
		return
	}
	half := max(1, p.width(now)/2)
	p.knee, p.fastest, p.round = min(p.knee, half), min(p.fastest, half), round{began: now}
	p.trying, p.searchAt = 0, now.Add(holdFor/6)
}

// sawLive takes so many more live requests, and the sum of their times to the first token.
func (p *pace) sawLive(now time.Time, count int64, sum time.Duration) {
	if count <= 0 {
		return
	}
	p.liveAt, p.liveCount, p.liveSum = now, p.liveCount+count, p.liveSum+sum
	mean := p.liveSum / time.Duration(p.liveCount)
	// A search widens within seconds, so two slow requests are enough to end it.
	if p.trying > 0 && p.liveCount > 1 && p.usual > 0 && float64(mean) > slowBy*float64(p.usual) {
		p.hold(now)
	}
	if p.liveCount < liveSamples {
		return
	}
	p.liveCount, p.liveSum = 0, 0
	if p.usual == 0 || mean < p.usual {
		p.usual = mean
	}
	if float64(mean) <= fineBy*float64(p.usual) {
		p.quarters = min(3, p.quarters+1)
	}
	if float64(mean) <= slowBy*float64(p.usual) {
		return
	}
	if p.quarters > 1 {
		p.quarters--
	} else { // with so little taken, it may be that live requests have grown
		p.usual += p.usual / 50
	}
}
