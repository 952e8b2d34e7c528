package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/graph/model"
	"infergate/internal/engine"
	"infergate/internal/spec"
)

// finder is a kind of any type.
type finder interface {
	byID(ctx context.Context, r *resolver, ids []uuid.UUID) (map[uuid.UUID]model.Node, error)
}

func (k kind[T, N]) byID(ctx context.Context, r *resolver, ids []uuid.UUID) (map[uuid.UUID]model.Node, error) {
	found, err := k.get(ctx, r, ids)
	nodes := make(map[uuid.UUID]model.Node, len(found))
	for id, node := range found {
		nodes[id] = node
	}
	return nodes, err
}

// nodeKinds has every kind of node but the engines, the likeliest first.
var nodeKinds = []finder{
	deploymentKind, revisionKind, replicaKind, ruleKind, tokenKind, eventKind, policyKind, presetKind, imageKind, folderKind, secretKind,
	projectKind, keyKind, virtualModelKind, providerKind, batchKind, webhookKind, captureKind, auditKind,
}

func (q queryResolver) Node(ctx context.Context, ref string) (model.Node, error) {
	id, ok := spec.ParseID(ref)
	if !ok {
		return nil, nil
	}
	if e, ok := engine.Find(id.String()); ok {
		return &model.RuntimeVariant{Engine: e}, nil
	}
	for _, k := range nodeKinds {
		if nodes, err := k.byID(ctx, q.resolver, []uuid.UUID{id}); err != nil || len(nodes) > 0 {
			return nodes[id], err
		}
	}
	return nil, nil
}
