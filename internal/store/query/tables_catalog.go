package query

import (
	"time"

	"infergate/ent"
	"infergate/internal/spec"
)

// Projects are the teams.
var Projects = &Table[ent.Project]{
	name: "projects", noun: "project", named: "TRUE",
	load:    loader(func(c *ent.Client) *ent.ProjectQuery { return c.Project.Query() }),
	ids:     func(p *ent.Project) rowIDs { return rowIDs{id: p.ID, project: p.ID} },
	visible: byProject("projects.id"),
	fields:  fields{"name": operators(column("projects.name"), compareText)},
	orders:  onlyByCreation(func(p *ent.Project) time.Time { return p.CreatedAt }),
}

// Keys are the API keys. A MEMBER sees those that only call models.
var Keys = &Table[ent.Key]{
	name: "keys", noun: "API key",
	load: loader(func(c *ent.Client) *ent.KeyQuery { return c.Key.Query() }),
	ids:  func(k *ent.Key) rowIDs { return rowIDs{id: k.ID, project: k.ProjectID} },
	visible: toMembers(func(v View) fragment {
		return clause("keys.role = ? AND ?", string(spec.ModelCaller), byProject("keys.project_id")(v))
	}),
	fields: fields{"projectId": direct(nullable("keys.project_id"), compareIDs(Projects))},
	orders: onlyByCreation(func(k *ent.Key) time.Time { return k.CreatedAt }),
}

// Secrets are the projects' secrets.
var Secrets = &Table[ent.Secret]{
	name: "secrets", noun: "secret", named: "TRUE",
	load:    loader(func(c *ent.Client) *ent.SecretQuery { return c.Secret.Query() }),
	ids:     func(s *ent.Secret) rowIDs { return rowIDs{id: s.ID, project: s.ProjectID} },
	visible: byProject("secrets.project_id"),
	fields:  fields{"projectId": direct(column("secrets.project_id"), compareIDs(Projects))},
	orders:  onlyByCreation(func(s *ent.Secret) time.Time { return s.CreatedAt }),
}

// Folders are the projects' registered folders.
var Folders = &Table[ent.Folder]{
	name: "folders", noun: "folder", named: "TRUE",
	load:    loader(func(c *ent.Client) *ent.FolderQuery { return c.Folder.Query() }),
	ids:     func(f *ent.Folder) rowIDs { return rowIDs{id: f.ID, project: f.ProjectID} },
	visible: byProject("folders.project_id"),
	fields:  fields{"name": operators(column("folders.name"), compareText)},
	orders:  onlyByCreation(func(f *ent.Folder) time.Time { return f.CreatedAt }),
}

// Presets are for every project.
var Presets = &Table[ent.Preset]{
	name: "presets", noun: "preset", named: "TRUE",
	load:    loader(func(c *ent.Client) *ent.PresetQuery { return c.Preset.Query() }),
	ids:     func(p *ent.Preset) rowIDs { return rowIDs{id: p.ID} },
	visible: toAll,
	fields:  fields{"name": operators(column("presets.name"), compareText)},
	orders:  onlyByCreation(func(p *ent.Preset) time.Time { return p.CreatedAt }),
}

// Images are seen by the projects that use them, as an image's name can give away a team's plans.
var Images = &Table[ent.Image]{
	name: "images", noun: "image",
	load: loader(func(c *ent.Client) *ent.ImageQuery { return c.Image.Query() }),
	ids:  func(i *ent.Image) rowIDs { return rowIDs{id: i.ID} },
	visible: func(v View) fragment {
		return clause("EXISTS (SELECT 1 FROM revisions WHERE revisions.image_id = images.id AND ?)", Revisions.visible(v))
	},
	fields: fields{"name": operators(column("images.reference"), compareText)},
	orders: onlyByCreation(func(i *ent.Image) time.Time { return i.CreatedAt }),
}
