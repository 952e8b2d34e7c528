package batch

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"infergate/internal/gateway"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/spec"
)

const (
	// mostTries is for a line that engines fail. It waits a second before the second, and twice as long each time.
	mostTries = 5
	// mostPaused is how many lines may wait for their next try before no new one begins. So an outage fails few.
	mostPaused = 8
	// storeEvery is the most that a result waits for others to share its transaction.
	storeEvery = 200 * time.Millisecond
	// lastStoreTimeout is for the results that are in hand when the instance stops leading.
	lastStoreTimeout = 3 * time.Second
)

// sender runs a job's lines, and stores their results.
type sender struct {
	*job
	lane *lane
	// bytes bounds the bodies of the lines under way, and paused counts those that wait for their next try.
	bytes   *semaphore.Weighted
	paused  atomic.Int64
	results chan result
	// stop has no further line begin. Those at an engine end as they would have, since they are paid for.
	stop context.CancelCauseFunc
}

func newSender(j *job, l *lane) *sender {
	return &sender{job: j, lane: l, bytes: semaphore.NewWeighted(int64(mostLineBytes)), results: make(chan result, resultsPerWrite)}
}

// run is job.send. Lines run within work, and their results are stored within ctx.
func (s *sender) run(ctx, work context.Context, lines []line) error {
	open, stop := context.WithCancelCause(work)
	defer stop(nil)
	s.stop = stop
	stored := make(chan int)
	go func() { stored <- s.storeResults(ctx) }()

	var running sync.WaitGroup
	file := &upload{ctx: open, db: s.storage.Read(), id: s.row.InputID}
	for _, l := range lines {
		body, err := s.admit(open, file, l)
		if err != nil {
			stop(err)
			break
		}
		running.Go(func() {
			defer s.bytes.Release(int64(l.length))
			s.runLine(work, open, l, body)
		})
	}
	running.Wait()
	close(s.results)
	if <-stored == len(lines) {
		return nil
	}
	return context.Cause(open)
}

// admit returns a line's body once the line has entered the lane.
func (s *sender) admit(ctx context.Context, file *upload, l line) ([]byte, error) {
	for s.congested() && ctx.Err() == nil {
		_ = pause(ctx, storeEvery/10)
	}
	if err := s.bytes.Acquire(ctx, int64(l.length)); err != nil {
		return nil, err
	}
	body := make([]byte, l.length)
	if _, err := file.ReadAt(body, l.offset); err != nil {
		return nil, err
	}
	return body, s.lane.enter(ctx, s.row.ProjectID)
}

// congested reports whether no new line should begin, as others wait to be tried again or stored, or memory is short.
func (s *sender) congested() bool {
	return s.paused.Load() >= mostPaused || len(s.results) == cap(s.results) || s.deps.DiskFull() || s.deps.Gateway.ShortOfMemory()
}

// runLine tries a line that has entered the lane until it has a result, or the job stops.
func (s *sender) runLine(work, open context.Context, l line, body []byte) {
	memory := s.deps.Gateway.Reserve(ownerOfBatch(s.row))
	for tries := 1; ; {
		sent := time.Now()
		o := s.try(work, l, body, memory.Grow)
		s.lane.leave(s.row.ProjectID, sent, o)
		wait := max(time.Second, o.retryAfter)
		switch {
		case o.verdict == fatal:
			s.stop(o.problem)
		case o.verdict == postponed, o.verdict != succeeded && work.Err() != nil:
		case o.verdict == unlucky && tries < mostTries:
			wait, tries = max(time.Second<<(tries-1), min(o.retryAfter, time.Minute)), tries+1
		default:
			s.results <- result{l.number, o.encode(s.requestID(l), l.customID), o.verdict == succeeded, o.usage, memory.Release}
			return
		}
		memory.Release()
		s.paused.Add(1)
		err := pause(open, wait)
		if s.paused.Add(-1); err != nil || s.lane.enter(open, s.row.ProjectID) != nil {
			return
		}
	}
}

// try sends a line as its maker would, with the rights that the maker has now.
func (s *sender) try(ctx context.Context, l line, body []byte, reserve func(int64) error) outcome {
	credential := s.deps.Keys.Redeem(s.voucher, time.Now())
	if credential == nil {
		return outcome{verdict: fatal, problem: errRevoked}
	}
	if reserve(int64(len(body))) != nil {
		return outcome{verdict: postponed}
	}
	route, id := dialect.FindRoute(http.MethodPost, s.row.Endpoint), s.requestID(l)
	sink := &answer{reserve: reserve}
	return judge(sink, s.deps.Gateway.Do(ctx, &gateway.Request{
		ID: id, Received: time.Now(), Credential: credential, Background: true, Route: route,
		Header: http.Header{"Content-Type": {"application/json"}, "X-Request-Id": {id}}, Body: dialect.ParseBody(route, nil, "", body),
	}, sink))
}

// storeResults stores them until there are no more, and returns how many it has.
func (s *sender) storeResults(ctx context.Context) (stored int) {
	for first := range s.results {
		some := s.gather(first)
		if err := s.store(ctx, some); err != nil {
			s.stop(err)
		} else {
			stored += len(some)
		}
		for _, r := range some {
			r.release()
		}
		if refused, ok := errors.AsType[*refusal.Error](s.storage.checkRoom(ctx, s.storage.Read(), s.row.ProjectID)); ok {
			s.stop(&spec.BatchProblem{Code: refused.Code, Message: refused.Message})
		}
	}
	return stored
}

func (s *sender) gather(first result) []result {
	some, size, timeout := []result{first}, len(first.data), time.After(storeEvery)
	for len(some) < resultsPerWrite && size < stepBytes {
		select {
		case r, more := <-s.results:
			if !more {
				return some
			}
			some, size = append(some, r), size+len(r.data)
		case <-timeout:
			return some
		}
	}
	return some
}

// store waits for a database that is away, since the results have been paid for.
func (s *sender) store(ctx context.Context, some []result) error {
	for logged := false; ctx.Err() == nil; logged = true {
		err := s.storage.addResults(ctx, s.row, some)
		if err == nil || errors.Is(err, errEnded) || errors.Is(err, errFileGone) {
			return err
		}
		if !logged && ctx.Err() == nil {
			s.deps.Log.Warn("a batch's results cannot be stored; trying on", "batch", s.row.ID, "error", err)
		}
		_ = pause(ctx, time.Second)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastStoreTimeout)
	defer cancel()
	return s.storage.addResults(last, s.row, some)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
