package store

import (
	"infergate/ent"
	"infergate/internal/config"
	"infergate/internal/deployer"
)

// Owner returns a deployment as its platform knows it.
func (s *Store) Owner(d *ent.Deployment) deployer.Owner {
	return deployer.Owner{Installation: s.installation, Deployment: d.ID, Prefix: d.Prefix, Namespace: d.Namespace, Source: d.Source}
}

// GroupOf returns the name of a deployment's resource group. It is empty while the deployment has none.
func GroupOf(d *ent.Deployment) string {
	switch {
	case d.ResourceGroup != nil:
		return *d.ResourceGroup
	case d.Source != nil && d.Source.ResourceGroup != nil:
		return *d.Source.ResourceGroup
	case d.Source != nil:
		return config.DefaultGroup
	}
	return ""
}
