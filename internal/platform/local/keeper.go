package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/google/uuid"

	"infergate/internal/deployer"
)

const (
	// pollInterval is how often a keeper looks at a run, or for room to start one.
	pollInterval = 50 * time.Millisecond
	// backoffResetAfter is how long a program must have run for its back-off to start over.
	backoffResetAfter = 10 * time.Minute
)

// errNotApplied holds back an adopted replica until Apply has brought its secrets.
var errNotApplied = errors.New("the deployment has not been applied yet")

// keeper looks after one replica: it starts its program, probes it, restarts it and ends it.
type keeper struct {
	p       *Platform
	r       *replica
	changed func(deployment uuid.UUID)
}

// keep returns when the replica has gone, or leaves it as it is when ctx ends.
func (k *keeper) keep(ctx context.Context) {
	k.changed(k.r.Deployment)
	backoff := k.p.firstBackoff
	// A run that has a supervisor, or had one, is adopted; any other is still to be started.
	next, adopted := k.r.Run, k.r.run(k.r.Run).begun()
	for {
		began := time.Now()
		ended := k.runOnce(ctx, next, adopted)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > backoffResetAfter {
			backoff = k.p.firstBackoff
		}
		if !k.stopping() {
			k.p.log.Warn("a replica's program ended", "replica", k.r.Name, "problem", ended.problem, "restart_in", backoff)
			k.report(state{exited: true, failure: ended})
			k.sleep(ctx, backoff)
		}
		if k.stopping() {
			k.remove()
			return
		}
		next, adopted, backoff = k.r.Run+1, false, min(2*backoff, k.p.maxBackoff)
	}
}

// runOnce starts or adopts a run, waits for its end, and says why it ended or could not start.
func (k *keeper) runOnce(ctx context.Context, n int, adopted bool) failure {
	if !adopted {
		if err := k.start(ctx, n); err != nil {
			return k.notStarted(err)
		}
	}
	return k.watch(ctx, k.r.run(n))
}

// start waits for room, and then starts run n.
func (k *keeper) start(ctx context.Context, n int) error {
	for {
		if ctx.Err() != nil || k.stopping() {
			return context.Canceled
		}
		secrets, err := k.reserve(n)
		waiting := k.r.state
		waiting.unknown = false
		if reason, ok := errors.AsType[noRoom](err); ok {
			waiting.failure, waiting.noRoom = failure{problem: string(reason)}, true
		} else if !errors.Is(err, errNotApplied) {
			if err != nil {
				return fmt.Errorf("could not be started: %w", err)
			}
			k.changed(k.r.Deployment)
			return k.launch(n, secrets)
		}
		k.report(waiting)
		k.sleep(ctx, pollInterval)
	}
}

// reserve records that run n is about to start, with the port and devices that it holds.
func (k *keeper) reserve(n int) (secrets map[string]string, err error) {
	p, r := k.p, k.r
	p.mu.Lock()
	defer p.mu.Unlock()
	secrets, applied := p.secrets[r.Deployment]
	if !applied {
		return nil, errNotApplied
	}
	next := r.record
	next.Run = n
	if next.Claim, err = p.poolFor(r).take(mainContainer(r.Template), r.Claim); err != nil {
		return nil, err
	}
	if err := r.save(next); err != nil {
		return nil, err
	}
	r.Run, r.Claim = next.Run, next.Claim
	// Why the last run ended is still reported until this one is ready.
	if r.state.noRoom {
		r.state.failure = failure{}
	}
	r.state = state{failure: r.state.failure}
	return secrets, nil
}

func (k *keeper) launch(n int, secrets map[string]string) error {
	if err := os.RemoveAll(string(k.r.run(n - 2))); err != nil {
		k.p.log.Warn("cannot remove old logs", "replica", k.r.Name, "error", err)
	}
	c := mainContainer(k.r.Template)
	env, err := k.environment(secrets)
	if err != nil {
		return err
	}
	words := env.expandAll(append(c.Command[:len(c.Command):len(c.Command)], c.Args...))
	program, err := env.program(words, c.WorkingDir, k.p.self)
	if err != nil {
		return err
	}
	if err := k.r.run(n).start(k.p.self, job{Program: program, Grace: k.p.grace, SegmentSize: k.p.segmentSize}); err != nil {
		return fmt.Errorf("could not be started: %w", err)
	}
	return nil
}

func (k *keeper) environment(secrets map[string]string) (environment, error) {
	return newEnvironment(os.Environ(), pod{
		id:       k.r.ID,
		name:     k.r.Name,
		node:     k.p.host,
		template: k.r.Template,
		claim:    k.r.Claim,
		secrets:  secrets,
	})
}

// watch probes a run until it has ended, and ends it if the replica is stopped or a probe says so.
func (k *keeper) watch(ctx context.Context, run run) failure {
	probing, stopProbing := context.WithCancel(ctx)
	defer stopProbing()
	health := make(chan probeResult)
	go k.prober().run(probing, health)

	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	start := k.followStart(run)
	var killedFor string
	for run.supervised() {
		if k.stopping() || killedFor != "" {
			stopProbing()
			run.terminate()
			k.report(state{failure: failure{problem: killedFor}})
		}
		select {
		case <-ctx.Done():
			return failure{}
		case <-tick.C:
		case v := <-health:
			switch {
			case v.fatal:
				killedFor = "was restarted, as it " + v.problem
			case v.ready:
				k.report(state{ready: true})
			case v.problem != "":
				k.report(state{failure: failure{problem: v.problem}})
			default:
				k.report(state{failure: k.r.state.failure, progress: start.progress(ctx, v.waiting)})
			}
		}
	}
	k.report(state{failure: k.r.state.failure, unknown: k.r.state.unknown})
	return k.explain(ctx, run, run.finish(k.p.grace), killedFor)
}

func (k *keeper) prober() prober {
	return prober{
		container:     mainContainer(k.r.Template),
		port:          k.r.Claim.Port,
		healthyStatus: k.r.Template.Pod.Annotations[deployer.AnnotationHealthyStatus],
		transport:     k.p.transport,
		self:          k.p.self,
		environment: func() (environment, bool) {
			k.p.mu.Lock()
			secrets := k.p.secrets[k.r.Deployment]
			k.p.mu.Unlock()
			env, err := k.environment(secrets)
			return env, err == nil
		},
	}
}

func (k *keeper) report(s state) {
	k.p.mu.Lock()
	same := k.r.state == s
	k.r.state = s
	k.p.mu.Unlock()
	if !same {
		k.changed(k.r.Deployment)
	}
}

// remove forgets a replica whose processes have ended.
func (k *keeper) remove() {
	if err := os.RemoveAll(k.r.dir); err != nil {
		k.p.log.Warn("cannot remove an ended replica's files", "replica", k.r.Name, "error", err)
	}
	k.p.mu.Lock()
	delete(k.p.replicas, k.r.ID)
	k.p.mu.Unlock()
	k.changed(k.r.Deployment)
}

func (k *keeper) stopping() bool {
	select {
	case <-k.r.stopped:
		return true
	default:
		return false
	}
}

// sleep returns early if the replica is stopped.
func (k *keeper) sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-k.r.stopped:
	case <-time.After(d):
	}
}
