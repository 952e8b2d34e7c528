package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"infergate/internal/fault"
)

// deployment returns the ID and the selected fields of the deployment that has this name or ID.
func (s *session) deployment(ctx context.Context, name, selection string) (gjson.Result, error) {
	query, variables := `query($id: ID!) { deployment(id: $id) { id `+selection+` } }`, object{"id": name}
	path := "@this"
	if s.project != "" && uuid.Validate(name) != nil {
		filter, err := s.projectFilter(ctx)
		if err != nil {
			return gjson.Result{}, err
		}
		filter["name"] = object{"equals": name}
		query, variables = `query($filter: DeploymentFilter) { deployments(filter: $filter, first: 1) { nodes { id `+selection+` } } }`, object{"filter": filter}
		path = "nodes.0"
	}
	data, err := s.call(ctx, query, variables)
	data = data.Get(path)
	if err == nil && !data.IsObject() {
		err = fault.New(fault.NotFound, "there is no deployment %q; `infergate get` lists them", name)
	}
	return data, err
}

func (s *session) deploymentID(ctx context.Context, name string) (string, error) {
	deployment, err := s.deployment(ctx, name, "")
	return deployment.Get("id").String(), err
}

// projectFilter returns a DeploymentFilter for the project that --project names.
func (s *session) projectFilter(ctx context.Context) (object, error) {
	if s.project == "" {
		return object{}, nil
	}
	id := s.project
	if uuid.Validate(id) != nil {
		projects, err := s.call(ctx, `query($name: String) { projects(filter: {name: {equals: $name}}) { nodes { id } } }`, object{"name": s.project})
		if err != nil {
			return nil, err
		}
		id = projects.Get("nodes.0.id").String()
		if id == "" {
			return nil, fault.New(fault.NotFound, "there is no project %q", s.project)
		}
	}
	return object{"projectId": object{"equals": id}}, nil
}

// optional turns a flag that was not given into null.
func optional(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// listNamed lists the virtual models, providers or webhooks of --project, or of all projects. With a name, it lists only those of that name.
func (s *session) listNamed(ctx context.Context, typeName, root, name, selection string) ([]gjson.Result, error) {
	filter, err := s.projectFilter(ctx)
	if err != nil {
		return nil, err
	}
	filter["name"] = object{"equals": optional(name)}
	return s.list(ctx, `query($filter: `+typeName+`Filter, $after: String) {
		`+root+`(filter: $filter, orderBy: {field: NAME, direction: ASC}, first: 100, after: $after) { nodes {`+selection+`}`+pageInfo+`}
	}`, object{"filter": filter})
}

// deleteNamed returns the action that deletes one of those by its name or ID.
func deleteNamed(noun, typeName, root string) action {
	return func(ctx context.Context, s *session, args []string) error {
		ref := args[0]
		if s.project != "" && uuid.Validate(ref) != nil {
			found, err := s.listNamed(ctx, typeName, root, ref, "id")
			if err != nil || len(found) != 1 || ref == "" {
				return cmp.Or[error](err, fault.New(fault.NotFound, "the project %q has no %s %q", s.project, noun, ref))
			}
			ref = found[0].Get("id").Str
		}
		return s.deleteByID(ctx, "delete"+typeName, ref, args[0])
	}
}

// deleteByName returns the action that deletes something whose name or ID is unique in the installation.
func deleteByName(mutation string) action {
	return func(ctx context.Context, s *session, args []string) error {
		return s.deleteByID(ctx, mutation, args[0], args[0])
	}
}

func (s *session) deleteByID(ctx context.Context, mutation, id, name string) error {
	payload, err := s.send(ctx, mutation, "DeleteByIdInput", object{"id": id}, "deletedIds")
	if err == nil {
		s.printResult(payload, "Deleted: %s", name)
	}
	return err
}

// idInProject finds a name or an ID in a list of the things of --project. Without that flag, the server finds it.
func (s *session) idInProject(ctx context.Context, noun, ref string, list func(context.Context) ([]gjson.Result, error)) (string, error) {
	if s.project == "" {
		return ref, nil
	}
	things, err := list(ctx)
	for _, t := range things {
		if t.Get("name").Str == ref || t.Get("id").Str == ref {
			return t.Get("id").Str, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("the project %s has no %s %q", s.project, noun, ref))
}
