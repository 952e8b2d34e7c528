package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/secret"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// draftRevision is a revision that has been built, and not stored.
type draftRevision struct {
	deployer.Built
	// input is what it was built from. Its Revision is all that the layers gave.
	input  deployer.Input
	number int
	// at is its place in the caller's input.
	at fault.Path
}

// machine is a platform that runs replicas on the server's own machine.
type machine interface {
	Host() engine.Host
	Review([]deployer.Template) []fault.Warning
}

// layers is what a revision is made of, lowest first. The engine's defaults are the deployer's to add.
type layers struct {
	preset     *spec.Revision
	definition spec.Definition
	base       *ent.Revision
	input      spec.Revision
}

func (l layers) merge() (spec.Revision, error) {
	var preset, base spec.Revision
	assign(&preset, l.preset)
	if l.base != nil {
		base = deployer.AsBase(l.base.Spec, l.input)
	}
	merged, err := spec.Merge(preset, spec.Revision{Definition: l.definition}, base, l.input)
	// The revision has the preset's content, and does not depend on it any longer.
	merged.PresetID = nil
	return merged, err
}

// addRevision builds the input at a path into the draft's new revision. If it cannot, the draft has the problems.
func (r reading) addRevision(ctx context.Context, d *draft, at fault.Path, base *ent.Revision, input spec.Revision) {
	if d.settings.Source != nil {
		d.problems.Add(at, kserveOwns)
		return
	}
	revision, err := r.buildRevision(ctx, d, layers{base: base, input: input})
	if d.problems.Merge(at, err); err == nil {
		revision.at, d.revision = at, revision
		d.warnings = append(d.warnings, revision.Warnings...)
	}
}

func (r reading) buildRevision(ctx context.Context, d *draft, l layers) (*draftRevision, error) {
	var p fault.Problems
	p.Merge("", l.input.Validate())
	// Where something that it refers to is missing, what would be said of the rest is mostly about that.
	missing := r.resolveImage(ctx, &l.input)
	if ref := l.input.PresetID; ref != nil {
		preset, err := find(ctx, r.view, query.Presets, "revisionPresetId", *ref)
		if p.Merge("", err); err != nil {
			p.Merge("", missing)
			return nil, p.Err()
		}
		l.preset = &preset.Spec
	}
	if p.Merge("", missing); missing != nil {
		return nil, p.Err()
	}
	// Rights come before any file is read, so that a refusal says nothing of the server's files. What is wrong
	// with `unset` is only known once the file is a layer.
	given, _ := l.merge()
	if err := r.mayUse(ctx, d, l, given); err != nil {
		p.Merge("", err)
		return nil, p.Err()
	}
	in, err := r.deployerInput(ctx, d, l)
	if p.Merge("", err); in == nil {
		return nil, p.Err()
	}
	p.Merge("", r.checkSecrets(ctx, d.row.ProjectID, in.Revision, l.input))
	in.NodeFiles, err = r.mayMount(ctx, d, l, deployer.FilesBeside(in.Revision))
	p.Merge("", err)
	built, err := deployer.Build(*in)
	if p.Merge("", err); err == nil {
		p.Merge("", r.mayChange(ctx, d, l, *in, built))
	}
	return &draftRevision{Built: built, input: *in, number: in.Number}, p.Err()
}

// deployerInput merges the layers, and looks up what they refer to. It may return both an input and problems.
func (r reading) deployerInput(ctx context.Context, d *draft, l layers) (*deployer.Input, error) {
	var p fault.Problems
	in := &deployer.Input{
		DeploymentName: d.settings.Metadata.Name, Number: d.row.RevisionsMade + 1, Project: d.row.ProjectID,
		PublicURL: r.Config.PublicURL, External: d.settings.Scaling.External,
	}
	var err error
	in.Revision, _ = l.merge()
	if in.Folders, err = r.resolveFolders(ctx, d.row.ProjectID, &in.Revision); err == nil {
		var warnings []string
		l.definition, warnings, err = readDefinition(in.Revision, in.Folders)
		for _, warning := range warnings {
			d.warn("DEFINITION_FILE", false, "%s", warning)
		}
	}
	p.Merge("", err)
	group := config.DefaultGroup
	assign(&group, d.row.ResourceGroup)
	if named := in.Revision.Resources.Group.Name; named != "" {
		group = named
	}
	p.Merge("resourceConfig.resourceGroup.name", r.place(d, group))
	if err := p.Err(); err != nil {
		return nil, err
	}
	in.Group, _ = r.Config.Group(group)
	if local, ok := r.Platforms[group].(machine); ok {
		in.Host = local.Host()
	}
	in.Owner = r.Store.Owner(d.row)

	// Again, now with the file's layer, and with the references as they were resolved.
	resolved := in.Revision
	in.Revision, err = l.merge()
	in.Revision.ModelMount.FolderID, in.Revision.ExtraMounts = resolved.ModelMount.FolderID, resolved.ExtraMounts
	in.Revision.Resources.Group.Name = group
	return in, err
}

// resolveImage turns an image's ID into its reference.
func (r reading) resolveImage(ctx context.Context, layer *spec.Revision) error {
	if layer.Image.ID == nil {
		return nil
	}
	image, err := find(ctx, r.view, query.Images, "image.id", *layer.Image.ID)
	if err == nil {
		layer.Image = spec.Image{Reference: &image.Reference}
	}
	return err
}

// resolveFolders has the revision refer to its folders by their IDs, and returns them.
func (r reading) resolveFolders(ctx context.Context, project uuid.UUID, revision *spec.Revision) (map[string]deployer.Folder, error) {
	var p fault.Problems
	folders := map[string]deployer.Folder{}
	resolve := func(at fault.Path, ref *string) {
		row, err := find(ctx, r.view.Within(project), query.Folders, at, *ref)
		if p.Merge("", err); err == nil {
			*ref = row.ID.String()
			folders[*ref] = deployer.Folder{Name: row.Name, URI: row.URI, Permission: row.Permission}
		}
	}
	if ref := revision.ModelMount.FolderID; ref != nil {
		resolve("modelMountConfig.vfolderId", ref)
	}
	for i := range revision.ExtraMounts {
		resolve(fault.Path("extraMounts").Index(i).Field("vfolderId"), &revision.ExtraMounts[i].FolderID)
	}
	return folders, p.Err()
}

// checkSecrets refuses references to secrets that the project lacks. Paths have the input's indexes where it has the variable.
func (r reading) checkSecrets(ctx context.Context, project uuid.UUID, merged, input spec.Revision) error {
	var p fault.Problems
	check := func(at fault.Path, name *string) {
		if name == nil {
			return
		}
		found, err := r.db.Secret.Query().Where(secret.ProjectID(project), secret.Name(*name)).Exist(ctx)
		if p.Merge("", err); err == nil && !found {
			p.Merge(at, fault.New(fault.NotFound, "is %q, but the project has no secret of that name; set it with setProjectSecret", *name))
		}
	}
	runtime := func(at fault.Path, all, given spec.Runtime) {
		check(at.Field("hfTokenSecret"), all.HFTokenSecret)
		for _, v := range all.Environ.Entries {
			entry := at.Field(fmt.Sprintf("environ.entries[%s]", v.Name))
			if i := slices.IndexFunc(given.Environ.Entries, func(g spec.Variable) bool { return g.Name == v.Name }); i >= 0 {
				entry = at.Field("environ.entries").Index(i)
			}
			check(entry.Field("secret"), v.Secret)
		}
	}
	runtime("modelRuntimeConfig", merged.Runtime, input.Runtime)
	if merged.Prefill != nil {
		var given spec.Prefill
		assign(&given, input.Prefill)
		runtime("prefill.modelRuntimeConfig", merged.Prefill.Runtime, given.Runtime)
	}
	return p.Err()
}

// stillResolves refuses a stored revision whose secrets or folders have been deleted since.
func (r reading) stillResolves(ctx context.Context, revision *ent.Revision) error {
	copied, _ := spec.Merge(revision.Spec)
	var p fault.Problems
	_, err := r.resolveFolders(ctx, revision.ProjectID, &copied)
	p.Merge("", err)
	p.Merge("", r.checkSecrets(ctx, revision.ProjectID, copied, spec.Revision{}))
	if e, ok := errors.AsType[*fault.Error](p.Err()); ok && e.Code == fault.NotFound {
		return fault.New(fault.Conflict, "is revision %d, which needs something that was deleted (%s)", revision.Number, strings.TrimSpace(e.Error()))
	}
	return p.Err()
}
