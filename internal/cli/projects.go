package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

const projectFields = ` id name domainName quota { resourceType total used } ` + budgetFields

func projectCommand() *cobra.Command {
	return group("project", "Manage projects and their budgets and quotas",
		command("create NAME", "Create an empty project", cobra.ExactArgs(1), createProject),
		command("list", "List projects", cobra.NoArgs, listProjects),
		command("update NAME", "Change a project's budget or quota", cobra.ExactArgs(1), updateProject, withBudget, withQuota,
			withExample("  infergate project update search --budget 500 --period month\n  infergate project update search --quota cuda.device=4,mem=256g")),
		command("delete NAME", "Delete an empty project, with its history", cobra.ExactArgs(1), deleteByName("deleteProject")),
	)
}

func withQuota(s *session) {
	s.cmd.Flags().StringSlice("quota", nil, "the most that its replicas hold together, as `SLOT=AMOUNT`, or none. It replaces the whole quota")
}

func (s *session) addQuota(input object) error {
	if !s.cmd.Flags().Changed("quota") {
		return nil
	}
	bounds, _ := s.cmd.Flags().GetStringSlice("quota")
	entries := []object{}
	for _, bound := range listOrNone(bounds) {
		slot, quantity, ok := strings.Cut(bound, "=")
		if !ok {
			return fmt.Errorf("--quota has %q, but takes SLOT=AMOUNT, as in cuda.device=4", bound)
		}
		entries = append(entries, object{"resourceType": slot, "quantity": quantity})
	}
	input["quota"] = object{"entries": entries}
	return nil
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
		s.printRows(projects, "There are no projects.", field("NAME", "name"), field("ID", "id"), budgetColumn, quotaColumn)
	}
	return err
}

func updateProject(ctx context.Context, s *session, args []string) error {
	input := object{"id": args[0]}
	if err := errors.Join(s.addBudget(input), s.addQuota(input)); err != nil {
		return err
	}
	payload, err := s.send(ctx, "updateProject", "UpdateProjectInput", input, `project {`+projectFields+`}`+warningFields)
	if project := payload.Get("project"); err == nil {
		s.printResult(project, "The budget of %s: %s\nIts quota: %s", project.Get("name"), cmp.Or(budgetColumn.cell(project), none), cmp.Or(quotaColumn.cell(project), none))
	}
	return err
}
