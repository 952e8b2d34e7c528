package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/graph/model"
	"infergate/internal/spec"
)

// entities are the types that other subgraphs can refer to.
var entities = map[string]finder{"ModelDeployment": deploymentKind, "ModelRevision": revisionKind, "ModelReplica": replicaKind, "AutoScalingRule": ruleKind}

// Entities takes one statement for each type. A bad key is null in its place, and spoils no other.
func (r root) Entities(ctx context.Context, representations []map[string]any) ([]model.Node, error) {
	key := func(representation map[string]any) (string, uuid.UUID) {
		name, _ := representation["__typename"].(string)
		text, _ := representation["id"].(string)
		id, _ := spec.ParseID(text)
		return name, id
	}
	wanted := map[string][]uuid.UUID{}
	for _, representation := range representations {
		name, id := key(representation)
		wanted[name] = append(wanted[name], id)
	}
	found := map[string]map[uuid.UUID]model.Node{}
	for name, k := range entities {
		var err error
		if found[name], err = k.byID(ctx, r.resolver, wanted[name]); err != nil {
			return nil, err
		}
	}
	nodes := make([]model.Node, len(representations))
	for i, representation := range representations {
		name, id := key(representation)
		nodes[i] = found[name][id]
	}
	return nodes, nil
}

// SDL is the schema that a gateway composes.
func (r root) SDL() string { return r.Subgraph }
