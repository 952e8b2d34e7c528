package storetest

import (
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/deploystate"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// Deployment begins the row of a pending deployment with one replica and default settings.
func Deployment(tx *store.Tx, project uuid.UUID, name string) *ent.DeploymentCreate {
	// Neither can fail on defaults.
	options, _ := spec.OptionsInput{}.Resolve()
	strategy, _ := spec.Strategy{Type: spec.Rolling}.Resolve()
	return tx.Deployment.Create().
		SetProjectID(project).SetProjectName(store.DefaultName).SetDomainName(store.DefaultName).
		SetName(name).SetPrefix("test").SetTags([]string{}).SetPublic(false).SetPorts([]int{}).
		SetIntent(spec.Run).SetStatus(spec.Pending).SetState(deploystate.State{}).SetVersion(1).SetReplicaCount(1).
		SetScaling(spec.Scaling{}).SetOptions(options).SetStrategy(strategy).SetPolicyID(uuid.New()).
		SetCreatedUserID(uuid.Nil).SetCreatedBy("test").
		SetCreatedAt(tx.Now).SetUpdatedAt(tx.Now).SetScaledAt(tx.Now).SetPolicyUpdatedAt(tx.Now)
}

// Revision begins the row of a simulator's revision, without templates.
func Revision(tx *store.Tx, d *ent.Deployment, number int) *ent.RevisionCreate {
	return tx.Revision.Create().
		SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetNumber(number).SetCreatedAt(tx.Now).SetCreatedBy("test").
		SetGiven(spec.Revision{}).SetSpec(spec.Revision{}).SetTemplates(nil).SetSlots(nil).
		SetEngine("simulator").SetServedName(d.Name).SetResourceGroup("default").SetClusterMode(spec.SingleNode).SetClusterSize(1)
}

// Replica begins the row of a healthy replica.
func Replica(tx *store.Tx, d *ent.Deployment) *ent.ReplicaCreate {
	return tx.Replica.Create().
		SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetName("test").SetCreatedAt(tx.Now).SetNotes(rollout.Notes{}).
		SetRole(spec.RoleAggregate).SetStatus(spec.Running).SetHealth(spec.Healthy).SetTraffic(spec.TrafficActive)
}

// Token begins an access token to a deployment, which is good for an hour.
func Token(tx *store.Tx, d *ent.Deployment, text string) *ent.AccessTokenCreate {
	return tx.AccessToken.Create().SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetCreatedAt(tx.Now).
		SetPrefix("test").SetHash(store.Hash(text)).SetExpiresAt(tx.Now.Add(time.Hour))
}
