package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/google/uuid"
	"github.com/vektah/gqlparser/v2/ast"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/fault"
	"infergate/internal/store/query"
)

// kind pairs a table of rows T with the nodes N that the API makes of them.
type kind[T, N any] struct {
	table *query.Table[T]
	node  func(*T, *model.Cohort[T]) *N
	// columns is nil if pages always read whole rows.
	columns fieldColumns
}

func kindOf[T, N any](table *query.Table[T], node func(*T, *model.Cohort[T]) *N) kind[T, N] {
	return kind[T, N]{table: table, node: node}
}

func (k kind[T, N]) withColumns(columns fieldColumns) kind[T, N] {
	k.columns = columns
	return k
}

var (
	deploymentKind = kindOf(query.Deployments, func(row *ent.Deployment, c *model.Cohort[ent.Deployment]) *model.Deployment {
		return &model.Deployment{Deployment: row, Cohort: c}
	}).withColumns(deploymentColumns)
	policyKind = kindOf(query.Policies, func(row *ent.Deployment, c *model.Cohort[ent.Deployment]) *model.Policy {
		return deploymentKind.node(row, c).Policy()
	})
	revisionKind = kindOf(query.Revisions, func(row *ent.Revision, c *model.Cohort[ent.Revision]) *model.Revision {
		return &model.Revision{Revision: row, Cohort: c}
	}).withColumns(revisionColumns)
	replicaKind = kindOf(query.Replicas, func(row *ent.Replica, c *model.Cohort[ent.Replica]) *model.Replica {
		return &model.Replica{Replica: row, Cohort: c}
	}).withColumns(replicaColumns)
	routeKind = kindOf(query.Routes, replicaKind.node).withColumns(replicaColumns)
	ruleKind  = kindOf(query.Rules, func(row *ent.Rule, c *model.Cohort[ent.Rule]) *model.Rule {
		return &model.Rule{Rule: row, Cohort: c}
	})
	eventKind = kindOf(query.Events, func(row *ent.Event, c *model.Cohort[ent.Event]) *model.Event {
		return &model.Event{Event: row, Cohort: c}
	})
	tokenKind = kindOf(query.AccessTokens, func(row *ent.AccessToken, c *model.Cohort[ent.AccessToken]) *model.AccessToken {
		return &model.AccessToken{AccessToken: row, Cohort: c}
	})
	captureKind = kindOf(query.Captures, func(row *ent.Capture, _ *model.Cohort[ent.Capture]) *model.Capture {
		return &model.Capture{Capture: row}
	})
	presetKind = kindOf(query.Presets, func(row *ent.Preset, c *model.Cohort[ent.Preset]) *model.Preset {
		return &model.Preset{Preset: row, Cohort: c}
	})
	imageKind = kindOf(query.Images, func(row *ent.Image, _ *model.Cohort[ent.Image]) *model.Image {
		return &model.Image{Image: row}
	})
	folderKind = kindOf(query.Folders, func(row *ent.Folder, _ *model.Cohort[ent.Folder]) *model.Folder {
		return &model.Folder{Folder: row}
	})
	secretKind = kindOf(query.Secrets, func(row *ent.Secret, c *model.Cohort[ent.Secret]) *model.Secret {
		return &model.Secret{Secret: row, Cohort: c}
	})
	projectKind = kindOf(query.Projects, func(row *ent.Project, c *model.Cohort[ent.Project]) *model.Project {
		return &model.Project{Project: row, Cohort: c}
	})
	virtualModelKind = kindOf(query.VirtualModels, func(row *ent.VirtualModel, c *model.Cohort[ent.VirtualModel]) *model.VirtualModel {
		return &model.VirtualModel{VirtualModel: row, Cohort: c}
	})
	providerKind = kindOf(query.Providers, func(row *ent.Provider, c *model.Cohort[ent.Provider]) *model.Provider {
		return &model.Provider{Provider: row, Cohort: c}
	})
	batchKind = kindOf(query.Batches, func(row *ent.Batch, c *model.Cohort[ent.Batch]) *model.Batch {
		return &model.Batch{Batch: row, Cohort: c}
	})
	auditKind = kindOf(query.AuditEvents, func(row *ent.AuditEvent, _ *model.Cohort[ent.AuditEvent]) *model.AuditEvent {
		return &model.AuditEvent{AuditEvent: row}
	})
	webhookKind = kindOf(query.Webhooks, func(row *ent.Webhook, c *model.Cohort[ent.Webhook]) *model.Webhook {
		return &model.Webhook{Webhook: row, Cohort: c}
	})
	keyKind = kindOf(query.Keys, func(row *ent.Key, c *model.Cohort[ent.Key]) *model.Key {
		return &model.Key{Key: row, Cohort: c}
	})
)

// nodes returns the nodes of rows, as one cohort.
func (k kind[T, N]) nodes(ctx context.Context, r *resolver, rows []*T) []*N {
	cohort := &model.Cohort[T]{Rows: rows, Audience: r.audience(ctx)}
	nodes := make([]*N, len(rows))
	for i, row := range rows {
		nodes[i] = k.node(row, cohort)
	}
	return nodes
}

// singleNode returns the node of a row, in a cohort of its own, or nil for nil.
func (k kind[T, N]) singleNode(ctx context.Context, r *resolver, row *T) *N {
	if row == nil {
		return nil
	}
	return k.nodes(ctx, r, []*T{row})[0]
}

// find returns the node with an ID or a name, or nil if the caller sees none.
func (k kind[T, N]) find(ctx context.Context, r *resolver, ref string) (*N, error) {
	row, err := k.table.Find(ctx, r.view(ctx), ref)
	if fault.CodeOf(err) == fault.NotFound {
		return nil, nil
	}
	return k.singleNode(ctx, r, row), err
}

// get returns those of the nodes with these IDs that the caller sees.
func (k kind[T, N]) get(ctx context.Context, r *resolver, ids []uuid.UUID) (map[uuid.UUID]*N, error) {
	rows, err := k.table.Get(ctx, r.view(ctx), ids...)
	byID := make(map[uuid.UUID]*N, len(rows))
	for i, node := range k.nodes(ctx, r, rows) {
		byID[k.table.ID(rows[i])] = node
	}
	return byID, err
}

// linked returns the node that a row links to, or nil. It loads those that the row's whole cohort links to.
func linked[P, T, N any](ctx context.Context, r *resolver, k kind[T, N], cohort *model.Cohort[P], row *P, link func(*P) uuid.UUID) (*N, error) {
	if link(row) == uuid.Nil {
		return nil, nil
	}
	byID, err := model.Once(cohort, currentField(ctx), func() (map[uuid.UUID]*N, error) {
		return k.get(ctx, r, distinctIDs(cohort.Rows, link))
	})
	return byID[link(row)], err
}

// fieldKey identifies a field in a query's text, and so its arguments too. A cohort loads once for each.
type fieldKey struct {
	field *ast.Field
	// merged is true if the field is written again under the same name. What it selects then depends on where it is spread.
	merged bool
}

// currentField returns the field that is being resolved.
func currentField(ctx context.Context) fieldKey {
	f := graphql.GetFieldContext(ctx).Field
	return fieldKey{f.Field, len(f.Selections) != len(f.SelectionSet)}
}

// distinctIDs returns the distinct IDs that rows have.
func distinctIDs[P any](rows []*P, id func(*P) uuid.UUID) []uuid.UUID {
	ids := map[uuid.UUID]bool{}
	for _, row := range rows {
		ids[id(row)] = true
	}
	delete(ids, uuid.Nil)
	return slices.Collect(maps.Keys(ids))
}

// pointers is for the lists that gqlgen wants of pointers.
func pointers[T any](values []T) []*T {
	list := make([]*T, len(values))
	for i := range values {
		list[i] = &values[i]
	}
	return list
}
