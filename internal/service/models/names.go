package models

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/predicate"
	"infergate/ent/project"
	"infergate/ent/virtualmodel"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// model is a deployment or a virtual model, of any project.
type model struct {
	access.Resource
	name string
	// Only a deployment has a price, and only a virtual model has targets.
	price   *spec.Price
	targets []spec.Target
}

// readModels returns the virtual models first, as they come before a deployment of the same name.
func readModels(ctx context.Context, db *ent.Client, virtual predicate.VirtualModel, deployed predicate.Deployment) (all []model, _ error) {
	virtuals, err1 := db.VirtualModel.Query().Where(virtual).All(ctx)
	deployments, err2 := db.Deployment.Query().Where(deployed, deployment.Live(true)).
		Select(deployment.FieldProjectID, deployment.FieldName, deployment.FieldPublic, deployment.FieldSharedWith, deployment.FieldPrice).All(ctx)
	if err := errors.Join(err1, err2); err != nil {
		return nil, fmt.Errorf("read the models: %w", err)
	}
	for _, row := range virtuals {
		all = append(all, model{Resource: access.ResourceOfVirtualModel(row), name: row.Name, targets: row.Targets})
	}
	for _, row := range deployments {
		all = append(all, model{Resource: access.ResourceOfDeployment(row), name: row.Name, price: row.Price})
	}
	return all, nil
}

func named(ctx context.Context, r service.Reader, name string) ([]model, error) {
	return readModels(ctx, r.DB, virtualmodel.Name(name), deployment.Name(name))
}

// meaning returns the first of some models to which a project's keys have the strongest claim.
func meaning(models []model, project uuid.UUID) (meant model, strongest access.Claim) {
	key := access.Credential{Caller: access.Caller{Role: spec.ModelCaller, Projects: []uuid.UUID{project}}}
	for _, m := range models {
		if claim := key.Claim(&m.Resource); claim > strongest {
			meant, strongest = m, claim
		}
	}
	return meant, strongest
}

// Callable returns the IDs of the models that a project means by some IDs or names, each once. It is never nil.
func Callable(ctx context.Context, r service.Reader, project uuid.UUID, refs []string) ([]uuid.UUID, error) {
	names, given := trimmed(refs), parsedIDs(refs)
	found, err := readModels(ctx, r.DB,
		virtualmodel.Or(virtualmodel.NameIn(names...), virtualmodel.IDIn(given...)), deployment.Or(deployment.NameIn(names...), deployment.IDIn(given...)))
	if err != nil {
		return nil, err
	}
	var p fault.Problems
	ids := []uuid.UUID{}
	for i, name := range names {
		id, _ := spec.ParseID(name)
		fitting := slices.DeleteFunc(slices.Clone(found), func(m model) bool { return m.ID != id && m.name != name })
		meant, claim := meaning(fitting, project)
		_, rival := meaning(slices.DeleteFunc(fitting, func(m model) bool { return m.Project == meant.Project }), project)
		switch at := fault.Path("").Index(i); {
		case claim == access.NoClaim:
			p.Merge(at, fault.New(fault.NotFound, "is %q, but the project may call no deployment or virtual model of that ID or name", name))
		case rival == claim:
			p.Add(at, "is %q, which fits models of several projects; give its ID, which GET /v1/models lists", name)
		case !slices.Contains(ids, meant.ID):
			ids = append(ids, meant.ID)
		}
	}
	return ids, p.Err()
}

// Names returns those of some deployments and virtual models, by their IDs. A deleted deployment keeps its name.
func Names(ctx context.Context, db *ent.Client, ids []uuid.UUID) (map[uuid.UUID]string, error) {
	names := map[uuid.UUID]string{}
	for some := range slices.Chunk(ids, 10_000) {
		virtuals, err1 := db.VirtualModel.Query().Where(virtualmodel.IDIn(some...)).Select(virtualmodel.FieldName).All(ctx)
		deployments, err2 := db.Deployment.Query().Where(deployment.IDIn(some...)).Select(deployment.FieldName).All(ctx)
		if err := errors.Join(err1, err2); err != nil {
			return nil, fmt.Errorf("read the models' names: %w", err)
		}
		for _, row := range virtuals {
			names[row.ID] = row.Name
		}
		for _, row := range deployments {
			names[row.ID] = row.Name
		}
	}
	return names, nil
}

// ProjectNames returns those of some projects, by their IDs.
func ProjectNames(ctx context.Context, db *ent.Client, ids []uuid.UUID) (map[uuid.UUID]string, error) {
	names := map[uuid.UUID]string{}
	for some := range slices.Chunk(ids, 10_000) {
		rows, err := db.Project.Query().Where(project.IDIn(some...)).Select(project.FieldName).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the projects' names: %w", err)
		}
		for _, row := range rows {
			names[row.ID] = row.Name
		}
	}
	return names, nil
}
