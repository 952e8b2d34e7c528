package schema

import (
	"encoding/json"

	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"entgo.io/ent/schema/mixin"
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// ofMaker is a row that a credential has made through /v1. It is written beside the write lock, and may be too large to
// be deleted with its project, so it has no foreign key.
type ofMaker struct{ mixin.Schema }

func (ofMaker) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("project_id", uuid.UUID{}).Immutable(),
		field.UUID("maker_id", uuid.UUID{}).Immutable().Comment("The API key, access token or user."),
	}
}

// File is one of /v1/files. Its content is its pieces, in the order of their numbers.
type File struct{ ent.Schema }

// Mixin of the File.
func (File) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofMaker{}} }

// Fields of the File.
func (File) Fields() []ent.Field {
	return []ent.Field{
		field.Text("name"),
		field.Text("purpose"),
		field.Int64("bytes"),
		field.Bool("ready").Comment("False while it is being written, and once it has been deleted."),
		field.Time("expires_at"),
	}
}

// Indexes of the File.
func (File) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "id"), index.Fields("expires_at")}
}

// Piece is a part of an upload, or the result of the line of a batch that has its number.
type Piece struct{ ent.Schema }

// Fields of the Piece.
func (Piece) Fields() []ent.Field {
	return []ent.Field{field.Int64("id"), field.UUID("file_id", uuid.UUID{}), field.Int("number"), field.Bytes("data")}
}

// Indexes of the Piece.
func (Piece) Indexes() []ent.Index { return []ent.Index{index.Fields("file_id", "number").Unique()} }

// Batch is one of /v1/batches.
type Batch struct{ ent.Schema }

// Mixin of the Batch.
func (Batch) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofMaker{}} }

// Fields of the Batch.
func (Batch) Fields() []ent.Field {
	return []ent.Field{
		document("voucher", json.RawMessage{}),
		field.Text("endpoint").Immutable(),
		document("metadata", map[string]string{}),
		field.UUID("input_id", uuid.UUID{}).Immutable(),
		field.UUID("output_id", uuid.UUID{}).Immutable(),
		field.UUID("errors_id", uuid.UUID{}).Immutable(),
		field.Int("keep_seconds").Immutable().Comment("How long those two files last after its end."),
		enum("status", spec.BatchStatus("")),
		field.Text("model").Optional().Nillable(),
		field.Int("total").Default(0),
		field.Int("completed").Default(0),
		field.Int("failed").Default(0),
		field.Int64("input_tokens").Default(0),
		field.Int64("cached_tokens").Default(0),
		field.Int64("output_tokens").Default(0),
		field.Int64("reasoning_tokens").Default(0),
		optionalDocument("problems", []spec.BatchProblem{}),
		field.Time("expires_at").Immutable(),
		field.Time("begun_at").Optional().Nillable(),
		field.Time("cancelling_at").Optional().Nillable(),
		field.Time("ended_at").Optional().Nillable(),
	}
}

// Indexes of the Batch.
func (Batch) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "id"), index.Fields("ended_at")}
}
