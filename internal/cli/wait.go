package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"infergate/internal/fault"
)

// progressFields are what it takes to follow a change.
const progressFields = ` id name status statusMessage endpointUrl replicaCount prefillReplicaCount
	replicaState { running pending failing deleting }
	currentRevision { id revisionNumber } latestRevision { id revisionNumber }
	rollout { id phase step stepCount strategy trafficRatio message } policy { blueGreen { autoPromote } } `

const changeFields = ` { changed warnings { code message } deployment {` + progressFields + `} } `

const (
	pollInterval = 250 * time.Millisecond
	// outageTimeout lets a wait outlast a restart of the server.
	outageTimeout = time.Minute
)

// change runs a mutation that returns a DeploymentPayload, and follows it to its end.
func (s *session) change(ctx context.Context, mutation, inputType string, input object) error {
	payload, err := s.mutate(ctx, mutation, inputType, input)
	if err != nil {
		return err
	}
	return s.follow(ctx, payload.Get("deployment"), checkRollout)
}

func (s *session) mutate(ctx context.Context, mutation, inputType string, input object) (gjson.Result, error) {
	payload, err := s.call(ctx, `mutation($input: `+inputType+`!) { `+mutation+`(input: $input)`+changeFields+`}`, object{"input": input})
	s.sayWarnings(payload.Get("warnings"))
	return payload, err
}

// outcomeCheck says whether a deployment that has settled is what a change meant it to be.
type outcomeCheck func(before, now gjson.Result) error

// follow waits for one deployment and prints how it ended.
func (s *session) follow(ctx context.Context, before gjson.Result, check outcomeCheck) error {
	now, err := s.await(ctx, before, check)
	if s.wantsJSON() || err == nil {
		s.printResult(now, "%s", summary(now))
	}
	return err
}

// await polls until a deployment settles, and reports each new state on the way. It polls, and does not
// subscribe, so that it gets through any proxy and any restart.
func (s *session) await(ctx context.Context, before gjson.Result, check outcomeCheck) (gjson.Result, error) {
	if s.noWait {
		return before, nil
	}
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.timeout,
			fmt.Errorf("%s has not settled after %s; the change goes on", before.Get("name"), s.timeout))
		defer cancel()
	}
	now, shown, began, reached := before, "", time.Now(), time.Now()
	for !settled(now) {
		if line := summary(now); line != shown {
			s.say("[%4s] %s", shortDuration(time.Since(began)), line)
			shown = line
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return now, err
		}
		latest, err := s.deployment(ctx, before.Get("id").String(), progressFields)
		switch {
		case err == nil:
			now, reached = latest, time.Now()
		case !isTransient(err) || time.Since(reached) > outageTimeout:
			return now, err
		}
	}
	if awaitsCaller(now) {
		s.say("The rollout waits for `infergate rollout promote %s`.", shellQuote(now.Get("name").Str))
		return now, nil
	}
	return now, check(before, now)
}

func isTransient(err error) bool {
	return errors.Is(err, errUnreachable) || fault.CodeOf(err) == fault.Unavailable
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

func settled(d gjson.Result) bool {
	status := d.Get("status").Str
	if status == "DEPLOYING" {
		return awaitsCaller(d)
	}
	return !slices.Contains([]string{"SCALING", "STOPPING", "DESTROYING"}, status)
}

// awaitsCaller reports whether a rollout waits for a promotion that will not come by itself.
func awaitsCaller(d gjson.Result) bool {
	automatic := d.Get("rollout.strategy").Str == "BLUE_GREEN" && d.Get("policy.blueGreen.autoPromote").Bool()
	atTrial := d.Get("rollout.step").Raw == "0"
	return d.Get("rollout.phase").Str == "AWAITING_PROMOTION" && (atTrial || !automatic)
}

// checkRollout fails a change whose rollout failed, or which left replicas failing. A rollout that had failed
// before the change does not count.
func checkRollout(before, now gjson.Result) error {
	ownRollout := now.Get("rollout.id").Str != before.Get("rollout.id").Str || !rolloutFailed(before)
	if ownRollout && rolloutFailed(now) {
		return rolloutError(now)
	}
	return checkHealth(before, now)
}

func checkHealth(_, now gjson.Result) error {
	if status := now.Get("status").Str; status == "FAILED" || status == "DEGRADED" {
		return fmt.Errorf("%s is %s: %s", now.Get("name"), status, now.Get("statusMessage"))
	}
	return nil
}

func rolloutFailed(d gjson.Result) bool {
	phase := d.Get("rollout.phase").Str
	return phase == "ROLLED_BACK" || phase == "FAILED"
}

func rolloutError(d gjson.Result) error {
	outcome := "failed"
	if d.Get("rollout.phase").Str == "ROLLED_BACK" {
		outcome = "was rolled back"
	}
	return fmt.Errorf("the rollout of %s %s: %s", d.Get("name"), outcome, cmp.Or(d.Get("rollout.message").Str, d.Get("statusMessage").Str))
}

func summary(d gjson.Result) string {
	line := fmt.Sprintf("%s: %s", d.Get("name"), d.Get("status"))
	if !slices.Contains([]string{"PENDING", "STOPPED", "IDLE", "DESTROYING", "DESTROYED"}, d.Get("status").Str) {
		line += ", " + replicaCounts(d) + " replicas running"
	}
	if message, _, _ := strings.Cut(d.Get("statusMessage").Str, "\n"); message != "" {
		line += ". " + message
	}
	return line
}

func replicaCounts(d gjson.Result) string {
	return fmt.Sprintf("%d/%d", d.Get("replicaState.running").Int(), d.Get("replicaCount").Int()+d.Get("prefillReplicaCount").Int())
}

func shellQuote(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/:-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
