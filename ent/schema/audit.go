package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// AuditEvent is a mutation that changed something, or was forbidden. It has no foreign key, so it outlives its subject.
type AuditEvent struct{ ent.Schema }

// Mixin of the AuditEvent.
func (AuditEvent) Mixin() []ent.Mixin { return []ent.Mixin{node{}} }

// Fields of the AuditEvent.
func (AuditEvent) Fields() []ent.Field {
	return []ent.Field{
		field.Text("actor"),
		field.UUID("credential_id", uuid.UUID{}),
		field.UUID("project_id", uuid.UUID{}).Optional().Nillable(),
		field.Bool("forbidden"),
		field.Text("action"),
		field.Text("subject").Optional().Nillable(),
		document("changes", []spec.Change{}),
		field.Int("count").Default(1),
	}
}

// Indexes of the AuditEvent.
func (AuditEvent) Indexes() []ent.Index {
	return []ent.Index{index.Fields("created_at", "id"), index.Fields("credential_id", "created_at")}
}

// SetMember says under which name something was last applied from files. It has that thing's ID.
type SetMember struct{ ent.Schema }

// Fields of the SetMember.
func (SetMember) Fields() []ent.Field {
	return []ent.Field{primaryKey(), field.Text("set_name"), field.UUID("owner_id", uuid.UUID{}).Comment("The project of whoever applied it, or zeros for an ADMIN.")}
}

// Indexes of the SetMember.
func (SetMember) Indexes() []ent.Index { return []ent.Index{index.Fields("owner_id", "set_name")} }
