package batch

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// run has an engine of so many places, each of which takes a second for a line, answer at the pace's width until a time.
func (p *pace) run(now *time.Time, places int, until time.Duration) {
	for end := now.Add(until); now.Before(end); {
		width, sent := p.width(*now), *now
		*now = now.Add(time.Second * time.Duration(max(width, places)) / time.Duration(places))
		for range width {
			p.answered(sent, *now, 1)
		}
	}
}

func TestThePaceFindsTheEnginesPlacesAndFollowsThem(t *testing.T) {
	now := time.Now()
	p := newPace(now)
	for _, places := range []int{4, 64, 16} {
		for p.run(&now, places, 30*time.Minute); p.trying > 0; {
			p.run(&now, places, time.Second)
		}
		assert.Equal(t, []int{places, 2 * places}, []int{p.knee, p.width(now)})
	}
}

func TestThePaceLeavesRoomForLiveRequests(t *testing.T) {
	now := time.Now()
	p := newPace(now)
	p.run(&now, 16, 50*time.Second)
	widths := []int{p.width(now)}
	p.sawLive(now, 1, time.Second)
	for _, firstToken := range []int{1, 1, 1, 2, 2, 2} {
		widths = append(widths, p.width(now))
		p.sawLive(now, liveSamples, time.Duration(liveSamples*firstToken)*time.Second)
	}
	assert.Equal(t, []int{32, 4, 8, 12, 12, 8, 4, 32}, append(widths, p.width(now.Add(liveFor))))

	p.refused(now, now.Add(liveFor))
	p.refused(now, now.Add(liveFor))
	assert.Equal(t, 16, p.width(now.Add(liveFor)), "lines that were sent together count once")
}

func TestSlowLiveRequestsEndASearchAtOnce(t *testing.T) {
	now := time.Now()
	p := newPace(now)
	p.usual = time.Second
	p.sawLive(now, 2, 3*time.Second)
	p.run(&now, 16, 50*time.Second)
	assert.Equal(t, 1, p.width(now))
}

func TestProjectsShareALaneWhateverTheirNumberOfBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, busy, modest := &lane{pace: pace{fastest: 4}, byProject: map[uuid.UUID]int{}, live: func() int { return 0 }}, uuid.New(), uuid.New()
		for range 4 {
			require.NoError(t, l.enter(t.Context(), busy))
		}
		for _, project := range []uuid.UUID{busy, busy, busy, modest, modest, modest} {
			go l.enter(t.Context(), project) //nolint:errcheck // Some wait until the test ends.
			synctest.Wait()
		}
		for range 4 {
			l.leave(busy, time.Now(), outcome{})
		}
		assert.Equal(t, map[uuid.UUID]int{busy: 2, modest: 2}, l.byProject)
	})
}

func TestOnASmallEngineLinesGoBetweenLiveRequestsButNeverStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var live atomic.Int64
		l, project := &lane{pace: pace{fastest: 1}, byProject: map[uuid.UUID]int{}, live: func() int { return int(live.Load()) }}, uuid.New()
		waited := func() time.Duration {
			began := time.Now()
			require.NoError(t, l.enter(t.Context(), project))
			l.leave(project, began, outcome{})
			return time.Since(began)
		}
		assert.Zero(t, waited())
		live.Store(1)
		assert.Equal(t, longestPause, waited())
		time.AfterFunc(95*time.Millisecond, func() { live.Store(0) })
		assert.Equal(t, 100*time.Millisecond, waited())
	})
}

func TestThePaceBacksOffWhenTheEnginesQueueGrows(t *testing.T) {
	now := time.Now()
	p := newPace(now)
	p.run(&now, 32, 40*time.Second)
	require.Equal(t, 32, p.knee)
	p.run(&now, 8, time.Minute)
	assert.Equal(t, []int{8, 16}, []int{p.knee, p.width(now)})
}
