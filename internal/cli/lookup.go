package cli

import (
	"context"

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
