package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"infergate/internal/spec"
)

// Preset is a layer of a revision that every project can build on.
type Preset struct{ ent.Schema }

// Mixin of the Preset.
func (Preset) Mixin() []ent.Mixin { return []ent.Mixin{node{}} }

// Fields of the Preset.
func (Preset) Fields() []ent.Field {
	return []ent.Field{
		field.Text("name").Unique(),
		field.Text("description").Optional().Nillable(),
		document("spec", spec.Revision{}),
	}
}

// Image is a container image that some revision has named.
type Image struct{ ent.Schema }

// Mixin of the Image.
func (Image) Mixin() []ent.Mixin { return []ent.Mixin{node{}} }

// Fields of the Image.
func (Image) Fields() []ent.Field {
	return []ent.Field{field.Text("reference").Unique().Immutable()}
}

// Folder is a named place that holds a model or other files.
type Folder struct{ ent.Schema }

// Mixin of the Folder.
func (Folder) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofProject{}} }

// Fields of the Folder.
func (Folder) Fields() []ent.Field {
	return []ent.Field{field.Text("name"), field.Text("uri"), enum("permission", spec.MountPermission(""))}
}

// Indexes of the Folder.
func (Folder) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "name").Unique()}
}

// Secret is a project's secret, encrypted.
type Secret struct{ ent.Schema }

// Mixin of the Secret.
func (Secret) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofProject{}} }

// Fields of the Secret.
func (Secret) Fields() []ent.Field {
	return []ent.Field{field.Text("name"), field.Bytes("sealed").Sensitive(), field.Time("updated_at"), field.Bool("locked").Default(false)}
}

// Indexes of the Secret.
func (Secret) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "name").Unique()}
}
