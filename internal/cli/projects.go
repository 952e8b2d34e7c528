package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
)

const projectFields = ` id name domainName ` + budgetFields

func projectCommand() *cobra.Command {
	return group("project", "Manage projects and their budgets",
		command("create NAME", "Create an empty project", cobra.ExactArgs(1), createProject),
		command("list", "List projects", cobra.NoArgs, listProjects),
		command("update NAME", "Change a project's budget", cobra.ExactArgs(1), updateProject, withBudget,
			withExample("  infergate project update search --budget 500 --period month")),
		command("delete NAME", "Delete an empty project, with its history", cobra.ExactArgs(1), deleteProject),
	)
}

func createProject(ctx context.Context, s *session, args []string) error {
	payload, err := s.send(ctx, "createProject", "CreateProjectInput", object{"name": args[0]}, `project {`+projectFields+`}`)
	if err == nil {
		s.printResult(payload.Get("project"), "Created: %s", payload.Get("project.name"))
	}
	return err
}

func listProjects(ctx context.Context, s *session, _ []string) error {
	projects, err := s.list(ctx, `query($name: String, $after: String) {
		projects(filter: {name: {equals: $name}}, first: 200, after: $after) { nodes {`+projectFields+`}`+pageInfo+`}
	}`, object{"name": optional(s.project)})
	if err == nil {
		s.printRows(projects, "There are no projects.", field("NAME", "name"), field("ID", "id"), budgetColumn)
	}
	return err
}

func updateProject(ctx context.Context, s *session, args []string) error {
	input := object{"id": args[0]}
	if err := s.addBudget(input); err != nil {
		return err
	}
	payload, err := s.send(ctx, "updateProject", "UpdateProjectInput", input, `project {`+projectFields+`}`+warningFields)
	if project := payload.Get("project"); err == nil {
		s.printResult(project, "The budget of %s: %s", project.Get("name"), cmp.Or(budgetColumn.cell(project), none))
	}
	return err
}

func deleteProject(ctx context.Context, s *session, args []string) error {
	payload, err := s.send(ctx, "deleteProject", "DeleteByIdInput", object{"id": args[0]}, "deletedIds")
	if err == nil {
		s.printResult(payload, "Deleted: %s", args[0])
	}
	return err
}
