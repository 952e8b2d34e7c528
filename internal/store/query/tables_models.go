package query

import (
	"context"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
)

// VirtualModels are seen only by their own projects. One that a model is shared with may call it, and no more.
var VirtualModels = &Table[ent.VirtualModel]{
	name: "virtual_models", noun: "virtual model", named: "TRUE",
	load:    loader(func(c *ent.Client) *ent.VirtualModelQuery { return c.VirtualModel.Query() }),
	ids:     func(m *ent.VirtualModel) rowIDs { return rowIDs{id: m.ID, project: m.ProjectID} },
	visible: byProject("virtual_models.project_id"),
	fields:  namedFields("virtual_models"),
	orders: map[string]sortKey[ent.VirtualModel]{
		"NAME":       sortBy("name", func(m *ent.VirtualModel) string { return m.Name }),
		"CREATED_AT": sortBy("created_at", func(m *ent.VirtualModel) time.Time { return m.CreatedAt }),
	},
}

// Providers are servers outside Infergate.
var Providers = &Table[ent.Provider]{
	name: "providers", noun: "provider", named: "TRUE",
	load:    loader(func(c *ent.Client) *ent.ProviderQuery { return c.Provider.Query() }),
	ids:     func(p *ent.Provider) rowIDs { return rowIDs{id: p.ID, project: p.ProjectID} },
	visible: byProject("providers.project_id"),
	fields:  namedFields("providers"),
	orders: map[string]sortKey[ent.Provider]{
		"NAME":       sortBy("name", func(p *ent.Provider) string { return p.Name }),
		"CREATED_AT": sortBy("created_at", func(p *ent.Provider) time.Time { return p.CreatedAt }),
	},
}

func namedFields(table string) fields {
	return fields{
		"name":      operators(column(table+".name"), compareText),
		"projectId": operators(column(table+".project_id"), compareIDs(Projects)),
		"createdAt": operators(column(table+".created_at"), compareTimes),
	}
}

// TargetUsers returns the virtual models of a project that have a deployment or a provider among their targets.
func TargetUsers(ctx context.Context, v View, project, target uuid.UUID) ([]*ent.VirtualModel, error) {
	// The field's name keeps a provider's model that is named like an ID from matching: within a string, quotes are escaped.
	const like = "CAST(targets AS TEXT) LIKE ?"
	return VirtualModels.where(ctx, v, clause("project_id = ? AND ("+like+" OR "+like+")",
		project, `%{"deployment":"`+target.String()+`"%`, `%{"provider":"`+target.String()+`"%`))
}

// Batches are for a project's MEMBERs. A VIEWER sees its own through /v1.
var Batches = &Table[ent.Batch]{
	name: "batches", noun: "batch",
	load:    loader(func(c *ent.Client) *ent.BatchQuery { return c.Batch.Query() }),
	ids:     func(b *ent.Batch) rowIDs { return rowIDs{id: b.ID, project: b.ProjectID} },
	visible: toMembers(byProject("batches.project_id")), hasRequests: true,
	fields: fields{
		"status":    operators(column("batches.status"), compareText),
		"projectId": operators(column("batches.project_id"), compareIDs(Projects)),
		"createdAt": operators(column("batches.created_at"), compareTimes),
	},
	orders: onlyByCreation(func(b *ent.Batch) time.Time { return b.CreatedAt }),
}
