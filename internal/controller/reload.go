package controller

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/engine"
	"infergate/internal/rollout"
)

// reload is one replica reading its weights again. That can take minutes, so no pass waits for it.
type reload struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (p *pass) reloaded() map[uuid.UUID]error {
	outcomes := map[uuid.UUID]error{}
	for id, r := range p.reloads {
		select {
		case <-r.done:
			outcomes[id] = r.err
		default:
		}
	}
	return outcomes
}

// startReloads starts the reloads that were decided, and cancels all others.
func (p *pass) startReloads(d rollout.Decision) {
	maps.DeleteFunc(p.reloads, func(id uuid.UUID, r *reload) bool {
		if !slices.Contains(d.Reload, id) {
			r.cancel()
			return true
		}
		return false
	})
	for _, replica := range d.Replicas {
		if !slices.Contains(d.Reload, replica.ID) || p.reloads[replica.ID] != nil {
			continue
		}
		ctx, cancel := context.WithTimeout(p.term, time.Duration(p.d.Options.StartTimeoutSeconds)*time.Second)
		r := &reload{cancel: cancel, done: make(chan struct{})}
		p.reloads[replica.ID] = r
		calls := p.template(replica.Revision, replica.Role).Serving.Reload
		p.tasks.Go(func() {
			defer cancel()
			for i := 0; i < len(calls) && r.err == nil; i++ {
				r.err = post(ctx, p.platform.Transport(), replica.Address, calls[i])
			}
			close(r.done)
			p.enqueue(p.d.ID)
		})
	}
}

func post(ctx context.Context, transport http.RoundTripper, address string, c engine.Call) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+c.Path, strings.NewReader(c.Body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("POST %s: %w", c.Path, err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("POST %s was answered with %d\n%s", c.Path, response.StatusCode, body)
	}
	return nil
}
