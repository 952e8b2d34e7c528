package graph

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/gqlhttp"
	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service/logs"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// While the database is down, a subscription tries again every rereadDelay, and ends after outageTimeout.
const (
	rereadDelay   = time.Second
	outageTimeout = 5 * time.Minute
)

// watch sends what read returns whenever deployments change, until read says that it was the last. With an ID,
// it watches only that deployment, and reads it at once.
func watch[N any](ctx context.Context, r *resolver, only uuid.UUID, read func(changed []uuid.UUID) (nodes []*N, last bool, err error)) <-chan *N {
	b := &backlog{changed: map[uuid.UUID]bool{}, ready: make(chan struct{}, 1)}
	topics := access.From(ctx).Projects
	switch {
	case only != uuid.Nil:
		topics = []uuid.UUID{only}
		b.add(only)
	case access.From(ctx).Is(spec.Admin):
		topics = []uuid.UUID{everyProject}
	}
	stop := r.watchers.add(b, topics)
	out := make(chan *N)
	go func() {
		defer close(out)
		defer stop()
		var downSince time.Time
		for last := false; !last; {
			select {
			case <-b.ready:
			case <-ctx.Done():
				return
			}
			changed := b.take()
			if len(changed) == 0 {
				continue
			}
			nodes, ended, err := read(changed)
			switch {
			case err == nil:
				downSince, last = time.Time{}, ended
			case fault.CodeOf(err) != fault.Unavailable || !downSince.IsZero() && time.Since(downSince) > outageTimeout:
				gqlhttp.EndWith(ctx, err)
				return
			default:
				if downSince.IsZero() {
					downSince = time.Now()
					slog.WarnContext(ctx, "a subscription waits for the database", "error", err)
				}
				nodes = nil
				time.AfterFunc(rereadDelay, func() { b.add(changed...) })
			}
			for _, node := range nodes {
				if !send(ctx, out, node) {
					return
				}
			}
		}
	}()
	return out
}

func send[N any](ctx context.Context, out chan<- *N, node *N) bool {
	select {
	case out <- node:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s subscriptionResolver) DeploymentChanged(ctx context.Context, ref *string) (<-chan *model.Deployment, error) {
	var only uuid.UUID
	if ref != nil {
		row, err := query.Deployments.Find(ctx, s.view(ctx), *ref)
		if err != nil {
			return nil, fault.Under("id", err)
		}
		only = row.ID
	}
	return watch(ctx, s.resolver, only, func(changed []uuid.UUID) ([]*model.Deployment, bool, error) {
		rows, err := query.Deployments.Get(ctx, s.view(ctx), changed...)
		// Each is an answer of its own, which must not show what was loaded for an earlier one.
		var nodes []*model.Deployment
		for _, row := range rows {
			nodes = append(nodes, deploymentKind.singleNode(ctx, s.resolver, row))
		}
		return nodes, only != uuid.Nil && isDestroyed(rows), err
	}), nil
}

// isDestroyed reports whether the one deployment that was read will never change again.
func isDestroyed(rows []*ent.Deployment) bool {
	return len(rows) == 0 || rows[0].DestroyedAt != nil
}

func (s subscriptionResolver) ReplicaChanged(ctx context.Context, ref string) (<-chan *model.Replica, error) {
	d, err := query.Deployments.Find(ctx, s.view(ctx), ref)
	if err != nil {
		return nil, fault.Under("deploymentId", err)
	}
	var sent map[uuid.UUID]string
	return watch(ctx, s.resolver, d.ID, func([]uuid.UUID) ([]*model.Replica, bool, error) {
		owners, err := query.Deployments.Get(ctx, s.view(ctx), d.ID)
		if err != nil {
			return nil, false, err
		}
		rows, err := query.Replicas.Of(ctx, s.view(ctx), d.ID)
		if err != nil {
			return nil, false, err
		}
		slices.SortFunc(rows, func(a, b *ent.Replica) int { return a.CreatedAt.Compare(b.CreatedAt) })
		var nodes []*model.Replica
		now := map[uuid.UUID]string{}
		for _, row := range rows {
			now[row.ID] = visibleState(row)
			endedBeforeSubscribing := sent == nil && row.TerminatedAt != nil
			if !endedBeforeSubscribing && now[row.ID] != sent[row.ID] {
				nodes = append(nodes, replicaKind.singleNode(ctx, s.resolver, row))
			}
		}
		sent = now
		return nodes, isDestroyed(owners), nil
	}), nil
}

// visibleState returns the fields of a replica that can change and that the API shows, in a form to compare.
func visibleState(r *ent.Replica) string {
	text, _ := json.Marshal([]any{r.Status, r.Health, r.Traffic, r.TrafficRatio, r.StatusMessage, r.Node, r.RestartCount, r.ReadyAt, r.TerminatedAt})
	return string(text)
}

func (s subscriptionResolver) ReplicaLogs(ctx context.Context, ref string, tail int) (<-chan *logs.Line, error) {
	row, err := query.Replicas.Find(ctx, s.view(ctx), ref)
	if err != nil {
		return nil, fault.Under("replicaId", err)
	}
	owner := access.From(ctx).Owner()
	if err := s.logStreams.Take(owner, 1); err != nil {
		return nil, err
	}
	lines, err := s.logs.Follow(ctx, row, tail)
	if err != nil {
		s.logStreams.Give(owner, 1)
		return nil, err
	}
	out := make(chan *logs.Line)
	go func() {
		defer close(out)
		defer s.logStreams.Give(owner, 1)
		for line, err := range lines {
			if err != nil {
				gqlhttp.EndWith(ctx, err)
				return
			}
			if !send(ctx, out, &line) {
				return
			}
		}
	}()
	return out, nil
}
