package deployments

import (
	"context"
	"errors"
	"slices"

	"infergate/ent"
	"infergate/internal/config"
	"infergate/internal/service"
	"infergate/internal/service/models"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// Document returns a deployment as an input that would change nothing. It has names in the place of IDs, and leaves defaults out.
func Document(ctx context.Context, r service.Reader, row *ent.Deployment) (spec.Deployment, error) {
	d, err := reader{Reader: r}.draftFrom(ctx, row)
	if err != nil {
		return spec.Deployment{}, err
	}
	doc := spec.Deployment{
		Metadata: spec.Metadata{Name: &row.Name, ProjectID: &row.ProjectName, Tags: orNil(row.Tags)},
		Network:  spec.Network{Public: row.Public, Host: row.Host, Ports: orNil(row.Ports), BasicAuth: row.Login.AsInput()},
		Strategy: row.Strategy.AsInput(), Scaling: row.Scaling, Options: row.Options.AsInput(), Price: row.Price.AsInput(),
		Components: orNil(row.Components), DisabledComponents: orNil(row.DisabledComponents), Source: row.Source,
	}
	for _, rule := range d.oldRules {
		doc.Rules = append(doc.Rules, rule.Spec)
	}
	// An apply keeps a count that is omitted, so even the default is written, or a change by hand would be no drift.
	if !countIsAutomatic(doc, false) && row.Source == nil {
		doc.ReplicaCount = &row.ReplicaCount
	}
	var sharesErr error
	doc.Network.SharedWith, sharesErr = models.SharedNames(ctx, r, row.SharedWith)
	if d.latest != nil {
		if count := row.PrefillReplicaCount; d.latest.Spec.Prefill != nil && count != nil && !countIsAutomatic(doc, true) {
			doc.PrefillReplicaCount = count
		}
		doc.Revision, err = portable(ctx, r, d.latest.Given)
	}
	return doc, errors.Join(err, sharesErr)
}

// countIsAutomatic reports whether rules, schedules or an external scaler set a count.
func countIsAutomatic(in spec.Deployment, prefill bool) bool {
	ruled := slices.ContainsFunc(in.Rules, func(r spec.Rule) bool { return r.Prefill == prefill })
	return ruled || in.Scaling.External || (!prefill && len(in.Scaling.Schedules) > 0)
}

// portable returns a revision that means the same to another installation.
func portable(ctx context.Context, r service.Reader, given spec.Revision) (*spec.Revision, error) {
	if given.Resources.Group.Name == config.DefaultGroup {
		given.Resources.Group.Name = ""
	}
	refs := []*string{given.ModelMount.FolderID}
	for i := range given.ExtraMounts {
		refs = append(refs, &given.ExtraMounts[i].FolderID)
	}
	for _, ref := range slices.DeleteFunc(refs, func(ref *string) bool { return ref == nil }) {
		folder, err := query.Folders.Find(ctx, r.View, *ref)
		if err != nil {
			return nil, err
		}
		*ref = folder.Name
	}
	return &given, nil
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
