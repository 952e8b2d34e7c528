package routing

import (
	"context"
	"encoding/hex"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/deployment"
	"infergate/ent/replica"
	"infergate/ent/revision"
	"infergate/internal/deploystate"
	"infergate/internal/engine"
	"infergate/internal/proxy/route"
	"infergate/internal/spec"
)

// rows are what the database has of some deployments at one moment.
type rows struct {
	deployments []*ent.Deployment
	replicas    []*ent.Replica
	tokens      []*ent.AccessToken
	revisions   map[uuid.UUID]*route.Revision
}

// load returns those of the deployments that have not been deleted, in four statements at most.
func (d *Directory) load(ctx context.Context, ids []uuid.UUID) ([]*route.Deployment, error) {
	r := rows{revisions: d.knownRevisions(ids)}
	if err := d.deps.Store.Consistent(ctx, func(db *ent.Client) error { return r.read(ctx, db, ids) }); err != nil {
		return nil, err
	}
	all := make([]*route.Deployment, len(r.deployments))
	byID, rowByID := map[uuid.UUID]*route.Deployment{}, map[uuid.UUID]*ent.Deployment{}
	for i, row := range r.deployments {
		all[i] = describe(row)
		all[i].InDefaultProject = row.ProjectID == d.deps.Store.DefaultProject()
		all[i].Latest = r.revisions[row.LatestRevisionID]
		byID[row.ID], rowByID[row.ID] = all[i], row
	}
	for _, row := range r.tokens {
		if to := byID[row.DeploymentID]; to != nil {
			to.Tokens = append(to.Tokens, describeToken(row))
		}
	}
	for _, row := range r.replicas {
		owner := rowByID[row.DeploymentID]
		if owner == nil || owner.Intent != spec.Run {
			continue
		}
		transport, ok := d.transports[value(owner.ResourceGroup)]
		if !ok {
			continue // its group has left the configuration
		}
		to := route.Replica{
			ID: row.ID, Revision: r.revisions[row.RevisionID], Role: row.Role,
			Address: row.Address, Workers: row.Notes.WorkerAddresses(), Transport: transport,
		}
		if to.Revision == nil {
			if owner.Source == nil || row.Role == spec.RolePrefill {
				continue
			}
			// KServe's pods have no revision. They run vLLM, and those that decode do their own handshake.
			to.Revision, to.Role = describeSource(owner.State), spec.RoleAggregate
		}
		byID[owner.ID].Replicas = append(byID[owner.ID].Replicas, to)
	}
	return all, nil
}

// knownRevisions returns those that the table has already. They never change, and are slow to read.
func (d *Directory) knownRevisions(ids []uuid.UUID) map[uuid.UUID]*route.Revision {
	known := map[uuid.UUID]*route.Revision{}
	for _, id := range ids {
		if pool := d.deps.Table.ByID(id); pool != nil {
			for revision := range pool.View().Revisions() {
				known[revision.ID] = revision
			}
		}
	}
	delete(known, uuid.Nil)
	return known
}

func (r *rows) read(ctx context.Context, db *ent.Client, ids []uuid.UUID) (err error) {
	r.deployments, err = db.Deployment.Query().Where(deployment.IDIn(ids...), deployment.IntentNEQ(spec.Delete)).All(ctx)
	if err != nil {
		return err
	}
	r.replicas, err = db.Replica.Query().
		Where(
			replica.DeploymentIDIn(ids...), replica.AddressNEQ(""),
			replica.StatusEQ(spec.Running), replica.HealthEQ(spec.Healthy), replica.TrafficEQ(spec.TrafficActive),
		).
		Order(replica.ByRevisionID(), replica.ByID()).
		Select(replica.FieldDeploymentID, replica.FieldRevisionID, replica.FieldRole, replica.FieldAddress, replica.FieldNotes).All(ctx)
	if err != nil {
		return err
	}
	if r.tokens, err = db.AccessToken.Query().Where(accesstoken.DeploymentIDIn(ids...)).All(ctx); err != nil {
		return err
	}
	for some := range slices.Chunk(r.missingRevisions(), batch) {
		found, err := db.Revision.Query().Where(revision.IDIn(some...)).
			Select(revision.FieldNumber, revision.FieldEngine, revision.FieldTemplates).All(ctx)
		if err != nil {
			return err
		}
		for _, row := range found {
			r.revisions[row.ID] = describeRevision(row)
		}
	}
	return nil
}

func (r *rows) missingRevisions() (ids []uuid.UUID) {
	need := func(id uuid.UUID) {
		if _, listed := r.revisions[id]; !listed && id != uuid.Nil {
			r.revisions[id], ids = nil, append(ids, id)
		}
	}
	for _, row := range r.deployments {
		need(row.LatestRevisionID)
	}
	for _, row := range r.replicas {
		need(row.RevisionID)
	}
	return ids
}

func describe(row *ent.Deployment) *route.Deployment {
	d := &route.Deployment{
		ID: row.ID, Project: row.ProjectID, Name: row.Name, CreatedAt: row.CreatedAt,
		Status: row.Status, Message: row.StatusMessage, Options: row.Options,
		Public: row.Public, Host: value(row.Host), Ports: row.Ports, Login: row.Login,
		Split: (*route.Split)(row.State.Split),
	}
	for _, component := range row.ComponentStatuses {
		d.Routers = append(d.Routers, component.Addresses...)
	}
	if row.Intent == spec.Run {
		// Callers of a deployment that sleeps expect to wait for a start, whatever its cause.
		starting := row.Status == spec.Deploying || row.Status == spec.Rescaling
		d.Holds, d.Asleep = row.State.Holds() || starting && row.Scaling.IdleSeconds != nil, row.State.Asleep
	}
	return d
}

func describeToken(row *ent.AccessToken) route.Token {
	t := route.Token{
		ID: row.ID, ExpiresAt: row.ExpiresAt,
		RequestsPerMinute: int64(value(row.RequestsPerMinute)), TokensPerMinute: int64(value(row.TokensPerMinute)),
	}
	hash, _ := hex.DecodeString(row.Hash)
	copy(t.Hash[:], hash)
	return t
}

func describeRevision(row *ent.Revision) *route.Revision {
	r := &route.Revision{ID: row.ID, Number: row.Number}
	for _, template := range row.Templates {
		serving := template.Serving
		if template.Role == spec.RolePrefill {
			r.BootstrapPort = serving.BootstrapPort
			continue
		}
		r.ServedName, r.Adapters, r.Known = serving.Model, serving.Adapters, serving.OpenAI
		r.Handshake = map[engine.Handover]route.Handshake{engine.Sequential: route.InTurn, engine.Concurrent: route.AtOnce}[serving.Handover]
	}
	if e, ok := engine.Find(row.Engine); ok {
		r.Requests = e.Requests
	}
	r.AskUsage = r.Known && !r.Requests.UsageUnasked
	return r
}

func describeSource(state deploystate.State) *route.Revision {
	r := &route.Revision{ServedName: state.SourceModel, Adapters: map[string]string{}, Known: true, AskUsage: true}
	for _, name := range state.SourceAdapters {
		r.Adapters[name] = name
	}
	return r
}

func value[T any](p *T) (v T) {
	if p != nil {
		return *p
	}
	return v
}
