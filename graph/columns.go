package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"infergate/internal/store/query"
)

// fieldColumns has the column of each field of a node that needs only one. A page that asks only for such fields
// does not read the rows' JSON and logs. A field that is not listed has the whole row read, so a new one is never wrong.
type fieldColumns map[string]string

// everyPage is the key of a column that is read whichever fields are asked for.
const everyPage = ""

var (
	deploymentColumns = fieldColumns{
		everyPage: "id", "id": "id", "name": "name", "tags": "tags", "status": "status", "statusMessage": "status_message",
		"version": "version", "projectId": "project_id", "projectName": "project_name", "domainName": "domain_name",
		"resourceGroup": "resource_group", "replicaCount": "replica_count", "prefillReplicaCount": "prefill_replica_count",
		"createdBy": "created_by", "createdAt": "created_at", "updatedAt": "updated_at", "destroyedAt": "destroyed_at",
		"endpointUrl": "id", "replicaState": "id", "replicas": "id", "revisions": "id", "autoScalingRules": "id", "accessTokens": "id", "events": "id",
		"currentRevision": "state", "latestRevision": "state", "rollout": "state",
	}
	revisionColumns = fieldColumns{
		everyPage: "deployment_id", "id": "id", "deployment": "deployment_id", "revisionNumber": "number", "model": "model",
		"runtimeVariant": "engine", "image": "image_id", "resourceGroup": "resource_group", "createdBy": "created_by", "createdAt": "created_at",
	}
	replicaColumns = fieldColumns{
		everyPage: "deployment_id", "id": "id", "deployment": "deployment_id", "revision": "revision_id", "name": "name", "role": "role",
		"status": "status", "healthStatus": "health", "trafficStatus": "traffic", "trafficRatio": "traffic_ratio", "statusMessage": "status_message",
		"node": "node", "restartCount": "restart_count", "createdAt": "created_at", "readyAt": "ready_at", "terminatedAt": "terminated_at",
	}
)

// needed returns what the connection that is being resolved needs of each row, or nil for all of it.
func (c fieldColumns) needed(ctx context.Context) *query.Selection {
	if c == nil || currentField(ctx).merged {
		return nil
	}
	needed := &query.Selection{Columns: []string{c[everyPage]}}
	operation := graphql.GetOperationContext(ctx)
	var visit func(selections ast.SelectionSet, inNode bool) bool
	visit = func(selections ast.SelectionSet, inNode bool) bool {
		// With no types to satisfy, the fields of every fragment are collected.
		for _, f := range graphql.CollectFields(operation, selections, nil) {
			column, listed := c[f.Name]
			switch {
			case f.Name == "__typename":
			case inNode && !listed:
				return false
			case inNode:
				needed.Columns = append(needed.Columns, column)
			case f.Name == "totalCount":
				needed.Count = true
			case f.Name == "cursor", f.Name == "startCursor", f.Name == "endCursor":
				needed.Cursors = true
			case !visit(f.Selections, f.Name == "nodes" || f.Name == "node"):
				return false
			}
		}
		return true
	}
	if !visit(graphql.GetFieldContext(ctx).Field.Selections, false) {
		return nil
	}
	return needed
}
