package trial

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/dialect"
	"infergate/internal/rawjson"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/traffic"
	"infergate/internal/trial/agreement"
)

const (
	// mostAnswerBytes is where an answer of the current revision is cut off. The new one's is cut off at runawayFactor times
	// as much and runawayBytes more, since a broken model may never end.
	mostAnswerBytes             = 16 << 20
	runawayFactor, runawayBytes = 4, 256 << 10
	// busyPause is the wait for a revision that has no replica, or none with a free place.
	busyPause = 100 * time.Millisecond
)

var errTooLong = errors.New("the answer is too long")

// comparison is what one request has shown. The texts are set if the answers disagree, or the new revision has failed.
type comparison struct {
	rollout.Sample
	severity                   float64
	reason, current, candidate string
}

// compare sends a request to each revision twice: as it is, and then as a stream. Only the second is timed, so both
// revisions have the prompt in their caches.
func (r *run) compare(ctx context.Context, req request) comparison {
	route := dialect.FindRoute(http.MethodPost, req.path)
	given, adapter := r.addressed(req)
	bodies := [2][]byte{given, given}
	if object, _ := rawjson.Parse(given); route.Generates {
		bodies[1] = object.With(rawjson.Edit{Name: "stream", Value: []byte("true")})
	}
	var c comparison
	var current, candidate agreement.Pair
	for i, body := range bodies {
		before := r.send(ctx, r.trial.From, adapter, route, body, mostAnswerBytes)
		if i > 0 && before.outcome == traffic.Refused { // this engine cannot stream it
			body, before = given, r.send(ctx, r.trial.From, adapter, route, given, mostAnswerBytes)
		}
		if before.outcome != traffic.Answered {
			return comparison{Sample: rollout.Sample{Skipped: true}}
		}
		current[i] = before.read(route)
		after := r.send(ctx, r.trial.To, adapter, route, body, runawayFactor*len(before.body)+runawayBytes)
		if after.outcome != traffic.Answered && !after.tooLong {
			return comparison{rollout.Sample{Failed: true}, math.MaxFloat32, after.failure(), current[i].String(), string(after.body)}
		}
		candidate[i], c.Current, c.Candidate = after.read(route), before.timing, after.timing
	}
	difference, chance := agreement.Compare(current, candidate)
	c.Difference, c.Chance, c.severity, c.reason = difference.Respect, chance, difference.Severity, difference.Reason
	c.current, c.candidate = current[difference.Shown].String(), candidate[difference.Shown].String()
	return c
}

// addressed returns a request's body with a model that this deployment answers to, and the adapter that it asks for.
// The request may have come through a virtual model, or from a file that was written for another deployment.
func (r *run) addressed(req request) (body []byte, adapter string) {
	object, _ := rawjson.Parse(req.body)
	model, s := req.model, r.deployment.Snapshot()
	if model == "" {
		model = object.String("model")
	}
	target, named, _ := r.deployment.Target(model)
	if !named && !s.HasKnownEngine() {
		return req.body, ""
	}
	return object.With(rawjson.Edit{Name: "model", Value: rawjson.Quote(target.Name())}), target.Adapter
}

// send waits until a replica of the revision takes the request, or ctx ends.
func (r *run) send(ctx context.Context, revision uuid.UUID, adapter string, route dialect.Route, body []byte, limit int) *answer {
	for ; ctx.Err() == nil; pause(ctx, busyPause) {
		s := r.deployment.Snapshot()
		i := slices.IndexFunc(s.Replicas, func(replica balance.Replica) bool { return replica.Revision.ID == revision })
		if i < 0 || r.Gateway.ShortOfMemory() {
			continue
		}
		if _, has := s.Replicas[i].Revision.Adapters[adapter]; adapter != "" && !has {
			return &answer{status: http.StatusNotFound, outcome: traffic.Refused, body: []byte("It has no adapter " + adapter + ".")}
		}
		a, id := &answer{limit: limit, memory: r.Gateway.Reserve(r.owner), outcome: traffic.Abandoned}, "trial-"+uuid.NewString()
		_ = r.Gateway.Do(ctx, &gateway.Request{ // the outcome says how it ended
			ID: id, Received: time.Now(), Deployment: s.ID, Route: route, Body: dialect.ParseBody(route, nil, "", body),
			Credential: &access.Credential{Caller: access.Caller{UserID: r.owner.Credential, Role: spec.Member, Projects: []uuid.UUID{s.Project}}},
			Header:     http.Header{"Content-Type": {"application/json"}, "X-Request-Id": {id}},
			Trial:      &gateway.Trial{Revision: s.Replicas[i].Revision.Number, Measured: a.measured},
		}, a)
		if a.memory.Release(); !a.busy {
			return a
		}
	}
	return &answer{outcome: traffic.Abandoned}
}

// answer is the gateway.Sink of a trial's request.
type answer struct {
	limit  int
	memory *admit.Reservation

	status  int
	stream  bool
	body    []byte
	outcome traffic.Outcome
	timing  rollout.Timing
	// busy is true if the gateway had no place or memory for it, which says nothing of the revision.
	busy, tooLong bool
}

func (a *answer) Begin(head gateway.Head) {
	a.status, a.stream = head.Status, strings.HasPrefix(head.Header.Get("Content-Type"), "text/event-stream")
	a.busy = head.Replica == nil && head.Status == http.StatusServiceUnavailable
}

func (a *answer) Write(p []byte) error {
	if a.tooLong = len(a.body)+len(p) > a.limit; a.tooLong {
		return errTooLong
	}
	err := a.memory.Grow(2 * int64(len(p)))
	a.body, a.busy = append(a.body, p...), a.busy || err != nil
	return err
}

func (a *answer) Flush() error { return nil }

func (a *answer) measured(s *traffic.Sample) {
	a.outcome, a.timing = s.Outcome, rollout.Timing{FirstToken: s.FirstToken, TokenTime: s.TokenTime}
}

func (a *answer) read(route dialect.Route) agreement.Answer {
	read := agreement.Read(route.Path, a.body, a.stream)
	if a.tooLong {
		read.Finish = "no end"
	}
	return read
}

func (a *answer) failure() string {
	if a.status >= http.StatusBadRequest {
		return fmt.Sprintf("It answered with status %d.", a.status)
	}
	return "Its answer broke off."
}
