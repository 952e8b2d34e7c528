package deployments

import (
	"context"

	"infergate/ent/virtualmodel"
	"infergate/internal/service"
	"infergate/internal/service/models"
	"infergate/internal/spec"
)

func (d *draft) share() models.Share {
	return models.Share{
		Model: d.row.ID, Project: d.row.ProjectID, Name: d.settings.Metadata.Name, Renamed: d.changed.name, Public: d.settings.Network.Public,
		Before: d.row.SharedWith, After: d.settings.Network.SharedWith,
	}
}

// setSharedWith keeps the stored list if none is given.
func (d *draft) setSharedWith(ctx context.Context, refs []string) {
	if refs == nil {
		return
	}
	ids, err := d.share().Resolve(ctx, d.Reader, refs)
	if d.problems.Merge("networkAccess.sharedWith", err); err == nil {
		d.settings.Network.SharedWith = ids
	}
}

// setPrice clears the price for nil.
func (d *draft) setPrice(given *spec.PriceInput) {
	if d.settings.Price = nil; given != nil {
		var err error
		d.settings.Price, err = given.Resolve()
		d.problems.Merge("price", err)
	}
}

func reviewSharing(ctx context.Context, d *draft) {
	if d.changed.price {
		d.require("price", models.SetPrices)
	}
	// A new name could catch requests that those projects mean for another model.
	if d.changed.name && !d.isNew && len(d.settings.Network.SharedWith) > 0 {
		if d.require("metadata.name", service.AdminRight("rename a deployment that is shared")); !d.Caller.Is(spec.Admin) {
			return
		}
	}
	warnings, err := d.share().Review(ctx, d.Reader)
	d.problems.Merge("", err)
	d.warnings = append(d.warnings, warnings...)
	if !d.changed.name {
		return
	}
	name := d.settings.Metadata.Name
	hidden, err := d.DB.VirtualModel.Query().Where(virtualmodel.ProjectID(d.row.ProjectID), virtualmodel.Name(name)).Exist(ctx)
	if d.problems.Merge("", err); hidden {
		d.warn("HIDDEN_BY_VIRTUAL_MODEL", false, "The project has a virtual model called %q, which answers its keys' requests for that name.", name)
	}
}
