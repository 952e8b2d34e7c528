package store

import (
	"infergate/ent"
	"infergate/internal/deployer"
)

// Owner returns a deployment as its platform knows it.
func (s *Store) Owner(d *ent.Deployment) deployer.Owner {
	return deployer.Owner{Installation: s.installation, Deployment: d.ID, Prefix: d.Prefix, Namespace: d.Namespace, Source: d.Source}
}
