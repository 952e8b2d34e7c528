package deployments

import (
	"context"
	"errors"
	"strings"

	"infergate/ent"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/catalog"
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

// localPlatform is a platform that runs replicas on the server's own machine.
type localPlatform interface {
	Host() engine.Host
	Review([]deployer.Template) []fault.Warning
}

// layers is what a revision is made of, lowest first. The deployer adds the engine's defaults beneath them.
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

// loadPreset fills in the preset that the input names, if any.
func (l *layers) loadPreset(ctx context.Context, view query.View) error {
	if l.input.PresetID == nil {
		return nil
	}
	preset, err := service.Find(ctx, view, query.Presets, "revisionPresetId", *l.input.PresetID)
	if err == nil {
		l.preset = &preset.Spec
	}
	return err
}

// addRevision builds the input at a path into the draft's new revision. If it cannot, the draft has the problems.
func addRevision(ctx context.Context, d *draft, at fault.Path, base *ent.Revision, input spec.Revision) {
	if d.settings.SourceRef != nil {
		d.problems.Add(at, kserveOwns)
		return
	}
	revision, err := buildRevision(ctx, d, layers{base: base, input: input})
	d.problems.Merge(at, err)
	if err == nil {
		revision.at, d.revision = at, revision
		d.warnings = append(d.warnings, revision.Warnings...)
	}
}

func buildRevision(ctx context.Context, d *draft, l layers) (*draftRevision, error) {
	var p fault.Problems
	p.Merge("", l.input.Validate())
	// A missing image or preset ends the checks, as most further errors would only follow from it.
	presetErr := l.loadPreset(ctx, d.View)
	p.Merge("", presetErr)
	imageErr := catalog.ResolveImage(ctx, d.Reader, &l.input)
	p.Merge("", imageErr)
	if presetErr != nil || imageErr != nil {
		return nil, p.Err()
	}
	// Rights come before any file is read, so that a refusal says nothing of the server's files. The merge can
	// fail only on `unset`, which is checked later, with the file's layer.
	given, _ := l.merge()
	if err := checkPrivilegedValues(ctx, d, l, given); err != nil {
		p.Merge("", err)
		return nil, p.Err()
	}
	in, err := deployerInput(ctx, d, l)
	p.Merge("", err)
	if in == nil {
		return nil, p.Err()
	}
	p.Merge("", catalog.CheckSecrets(ctx, d.Reader, d.row.ProjectID, in.Revision, l.input))
	in.NodeFiles, err = allowedNodeFiles(ctx, d, l, deployer.FilesBeside(in.Revision))
	p.Merge("", err)
	built, err := deployer.Build(*in)
	p.Merge("", err)
	if err == nil {
		p.Merge("", checkAdminApproved(ctx, d, l, *in, built))
	}
	if err == nil && catalog.AdminsOnly(built.Spec, in.Group) {
		unlocked, err := catalog.WarnUnlocked(ctx, d.Reader, d.row.ProjectID, built.Secrets)
		p.Merge("", err)
		d.warnings = append(d.warnings, unlocked...)
	}
	return &draftRevision{Built: built, input: *in, number: in.Number}, p.Err()
}

// deployerInput merges the layers, and looks up what they refer to. It may return both an input and problems.
func deployerInput(ctx context.Context, d *draft, l layers) (*deployer.Input, error) {
	var p fault.Problems
	in := &deployer.Input{
		DeploymentName: d.settings.Metadata.Name, Number: d.row.RevisionsMade + 1, Project: d.row.ProjectID,
		PublicURL: d.Config.PublicURL, External: d.settings.Scaling.External,
	}
	var err error
	in.Revision, _ = l.merge()
	if in.Folders, err = catalog.ResolveFolders(ctx, d.Reader, d.row.ProjectID, &in.Revision); err == nil {
		var warnings []string
		l.definition, warnings, err = d.files.layerOf(in.Revision, in.Folders)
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
	p.Merge("resourceConfig.resourceGroup.name", assignGroup(d, group))
	if err := p.Err(); err != nil {
		return nil, err
	}
	in.Group, _ = d.Config.Group(group)
	if local, ok := d.Platforms[group].(localPlatform); ok {
		in.Host = local.Host()
	}
	in.Owner = d.Store.Owner(d.row)

	// Merge again, now with the file's layer, and with the references as they were resolved.
	resolved := in.Revision
	in.Revision, err = l.merge()
	in.Revision.ModelMount.FolderID, in.Revision.ExtraMounts = resolved.ModelMount.FolderID, resolved.ExtraMounts
	in.Revision.Resources.Group.Name = group
	return in, err
}

// checkReferences refuses a stored revision whose secrets or folders have been deleted since.
func (r reader) checkReferences(ctx context.Context, revision *ent.Revision) error {
	copied, _ := spec.Merge(revision.Spec)
	var p fault.Problems
	_, err := catalog.ResolveFolders(ctx, r.Reader, revision.ProjectID, &copied)
	p.Merge("", err)
	p.Merge("", catalog.CheckSecrets(ctx, r.Reader, revision.ProjectID, copied, spec.Revision{}))
	if e, ok := errors.AsType[*fault.Error](p.Err()); ok && e.Code == fault.NotFound {
		return fault.New(fault.Conflict, "is revision %d, which needs something that was deleted (%s)", revision.Number, strings.TrimSpace(e.Error()))
	}
	return p.Err()
}
