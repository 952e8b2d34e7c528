package deployments

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"infergate/ent"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// Whoever writes a revision can run code. Rights are checked on the merged layers, so that no layer is a way around them.

var writePrivileged = service.AdminRight("write a pod template, or a file:// or pvc:// address, that no preset or folder gives")

// checkPrivilegedValues refuses the privileged values that a MEMBER has not inherited from the preset, or from the deployment's revisions.
func checkPrivilegedValues(ctx context.Context, d *draft, l layers, merged spec.Revision) error {
	wanted := spec.Privileged(merged)
	if len(wanted) == 0 || d.Caller.Is(spec.Admin) {
		return nil
	}
	history, err := d.history(ctx)
	if err != nil {
		return err
	}
	var granted []any
	if l.preset != nil {
		granted = slices.AppendSeq(granted, maps.Values(spec.Privileged(*l.preset)))
	}
	for _, old := range history {
		granted = slices.AppendSeq(granted, maps.Values(spec.Privileged(old.Spec)))
	}
	var p fault.Problems
	for _, at := range slices.Sorted(maps.Keys(wanted)) {
		if !slices.ContainsFunc(granted, func(value any) bool { return reflect.DeepEqual(value, wanted[at]) }) {
			p.Merge(at, d.Require(writePrivileged))
		}
	}
	return p.Err()
}

// allowedNodeFiles returns the files of the node that may be mounted beside the model: for a MEMBER, only those that the
// preset names or an earlier revision has mounted.
func allowedNodeFiles(ctx context.Context, d *draft, l layers, wanted []string) (granted []string, err error) {
	if len(wanted) == 0 || d.Caller.Is(spec.Admin) {
		return wanted, nil
	}
	if l.preset != nil {
		granted = deployer.FilesBeside(*l.preset)
	}
	history, err := d.history(ctx)
	for _, old := range history {
		granted = append(granted, old.Templates[0].NodePaths()...)
	}
	return granted, err
}

// checkAdminApproved lets a MEMBER deploy a revision with a pod template, or on a local group, only as an ADMIN left it:
// in such a revision even an environment variable is a way to run any program.
func checkAdminApproved(ctx context.Context, d *draft, l layers, in deployer.Input, built deployer.Built) error {
	templated := built.Spec.HasPodTemplate() || (l.preset != nil && l.preset.HasPodTemplate()) || (l.base != nil && l.base.Spec.HasPodTemplate())
	if d.Caller.Is(spec.Admin) || (!templated && !in.Group.Local()) {
		return nil
	}
	history, err := d.history(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(history, func(old *ent.Revision) bool { return runsAlike(old.Spec, built.Spec) }) {
		return nil
	}
	var originals []layers
	if l.preset != nil {
		originals = append(originals, layers{preset: l.preset})
	}
	if id := built.Spec.ModelMount.FolderID; id != nil && spec.PrivilegedAddress(in.Folders[*id].URI) {
		originals = append(originals, layers{input: spec.Revision{ModelMount: spec.ModelMount{FolderID: id}}})
	}
	for _, original := range originals {
		if in, err := deployerInput(ctx, d, original); err == nil && original.adminChoseFolders(in.Folders) {
			if approved, err := deployer.Build(*in); err == nil && runsAlike(approved.Spec, built.Spec) {
				return nil
			}
		}
	}
	why := "runs on a local resource group"
	if templated {
		why = "has a pod template"
	}
	return fault.New(fault.Forbidden, "%s, so a MEMBER can only deploy it as it is, from a preset, a file:// folder or an earlier revision; "+
		"ask an ADMIN for a preset with what you need", why)
}

// adminChoseFolders reports whether an ADMIN chose each folder: by registering it, or by naming its ID in the
// preset. A MEMBER can register a folder under any name that a preset has.
func (l layers) adminChoseFolders(folders map[string]deployer.Folder) bool {
	var named []string
	if l.preset != nil {
		if ref := l.preset.ModelMount.FolderID; ref != nil {
			named = append(named, *ref)
		}
		for _, mount := range l.preset.ExtraMounts {
			named = append(named, mount.FolderID)
		}
	}
	for id, folder := range folders {
		if !spec.PrivilegedAddress(folder.URI) && !slices.ContainsFunc(named, func(ref string) bool { return strings.EqualFold(ref, id) }) {
			return false
		}
	}
	return true
}

// runsAlike compares resolved specs but for their names, which reach no replica.
func runsAlike(a, b spec.Revision) bool {
	a.Name, b.Name = nil, nil
	return len(spec.Diff(a, b)) == 0
}
