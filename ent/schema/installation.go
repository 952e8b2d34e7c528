package schema

import (
	"encoding/json"

	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"github.com/google/uuid"
)

// Installation has one row, which every write locks. Its retiring key checks are those of earlier encryption keys that some
// secrets may still need.
type Installation struct{ ent.Schema }

// Fields of the Installation.
func (Installation) Fields() []ent.Field {
	return []ent.Field{
		primaryKey(),
		field.Int64("change").Default(0).Comment("The number of the last transaction."),
		field.Int64("access_change").Default(0).Comment("That of the last one to change a key or a project."),
		field.Bytes("key_check").Comment("Something sealed, by which an instance knows that it has the right encryption key."),
		optionalDocument("retiring_key_checks", [][]byte{}),
	}
}

// LogEntry lists the keys, access tokens, projects, virtual models and providers that a recent transaction changed. Its ID is that
// transaction's number.
type LogEntry struct{ ent.Schema }

// Fields of the LogEntry.
func (LogEntry) Fields() []ent.Field {
	return []ent.Field{field.Int64("id"), document("credentials", []uuid.UUID{})}
}

// Lease says which instance leads.
type Lease struct{ ent.Schema }

// Fields of the Lease.
func (Lease) Fields() []ent.Field {
	return []ent.Field{
		field.Text("id"),
		field.UUID("holder", uuid.UUID{}),
		field.Int64("term"),
		field.Time("expires_at"),
	}
}

// Instance is a running server's heartbeat.
type Instance struct{ ent.Schema }

// Fields of the Instance.
func (Instance) Fields() []ent.Field {
	return []ent.Field{primaryKey(), field.Time("seen_at"), document("report", json.RawMessage{})}
}
