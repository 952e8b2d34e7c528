package service

import (
	"infergate/internal/deployer"
)

func (r reading) reviewComponents(d *draft) {
	s := d.settings
	if len(s.Components) == 0 && len(s.DisabledComponents) == 0 {
		return
	}
	group, placed := d.group(r.Config)
	around := deployer.Surroundings{Local: placed && group.Local(), Linked: s.Source != nil, Revision: d.target()}
	warnings, err := deployer.CheckComponents(s.Components, s.DisabledComponents, around)
	d.problems.Merge("", err)
	if len(s.Components) > 0 && !placed && err == nil {
		d.warn("COMPONENTS_WAITING", false, "The components start once a revision has put the deployment in a resource group.")
	}
	if d.activate || touches(d.changes, "components", "disabledComponents") {
		d.warnings = append(d.warnings, warnings...)
	}
}
