package models

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/project"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var shareModels = service.AdminRight("change which projects a model is shared with")

// Share is a change to the projects that may call a deployment or a virtual model.
type Share struct {
	Model, Project uuid.UUID
	Name           string
	// Renamed is true if the model is to get Name, which is then new to all that it is shared with.
	Renamed bool
	// Public is true if every project can call it by its name anyway.
	Public        bool
	Before, After []uuid.UUID
}

// Resolve returns the projects that a list names, sorted. A MEMBER, who sees no other project, can only repeat the stored list.
func (s Share) Resolve(ctx context.Context, r service.Reader, refs []string) (ids []uuid.UUID, _ error) {
	known := r.DB.Project.Query().Where(project.IDIn(s.Before...))
	if r.Caller.Is(spec.Admin) {
		known = r.DB.Project.Query().Where(project.Or(project.NameIn(trimmed(refs)...), project.IDIn(parsedIDs(refs)...)))
	}
	projects, err := known.All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the projects: %w", err)
	}
	projects = append(projects, query.Projects.PlannedRows(r.View, "")...)
	var p fault.Problems
	for i, ref := range trimmed(refs) {
		id, _ := spec.ParseID(ref)
		switch at, found := fault.Path("").Index(i), slices.IndexFunc(projects, func(row *ent.Project) bool { return row.ID == id || row.Name == ref }); {
		case found < 0 && !r.Caller.Is(spec.Admin):
			return nil, r.Require(shareModels)
		case found < 0:
			p.Merge(at, fault.New(fault.NotFound, "no project has the ID or name %q", ref))
		case projects[found].ID == s.Project:
			p.Add(at, "is the model's own project, which can call it already; remove it")
		default:
			ids = append(ids, projects[found].ID)
		}
	}
	slices.SortFunc(ids, func(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) })
	if ids = slices.Compact(ids); !r.Caller.Is(spec.Admin) {
		if len(ids) < len(projects) {
			return nil, r.Require(shareModels)
		}
		return s.Before, nil // it may still list projects that have been deleted
	}
	return ids, p.Err()
}

func trimmed(refs []string) (all []string) {
	for _, ref := range refs {
		all = append(all, strings.TrimSpace(ref))
	}
	return all
}

func parsedIDs(refs []string) (ids []uuid.UUID) {
	for _, ref := range refs {
		if id, ok := spec.ParseID(ref); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// Changes reports whether the list is to change.
func (s Share) Changes() bool { return !slices.Equal(s.Before, s.After) }

// newcomers returns the projects to which the name is new.
func (s Share) newcomers() []uuid.UUID {
	return slices.DeleteFunc(slices.Clone(s.After), func(id uuid.UUID) bool { return !s.Renamed && slices.Contains(s.Before, id) })
}

// Review warns of each project to which the model's name means something else until now.
func (s Share) Review(ctx context.Context, r service.Reader) (warnings []fault.Warning, _ error) {
	if len(s.newcomers()) == 0 {
		return nil, nil
	}
	namesakes, err := named(ctx, r, s.Name)
	if err != nil {
		return nil, err
	}
	namesakes = slices.DeleteFunc(namesakes, func(m model) bool { return m.ID == s.Model })
	projects, err := r.DB.Project.Query().Where(project.IDIn(s.newcomers()...)).Order(project.ByName()).All(ctx)
	for _, row := range projects {
		w := fault.Warning{Code: "NAME_CHANGES_MEANING", Blocking: true}
		switch meant, claim := meaning(namesakes, row.ID); {
		case claim == access.NoClaim:
			continue
		case claim == access.CredentialClaim:
			w = fault.Warning{Code: "SHARED_NAME_HIDDEN", Message: fmt.Sprintf("The project %q has its own %q, so it can call this one only by its ID.", row.Name, s.Name)}
		case claim == access.SharedClaim && meant.Project != s.Project:
			w.Message = fmt.Sprintf("Another model called %q is shared with the project %q already, so its requests for that name would be refused as ambiguous.", s.Name, row.Name)
		default:
			w.Message = fmt.Sprintf("To the project %q, the name %q means the model %s until now. Its requests may go to this one instead.", row.Name, s.Name, meant.ID)
		}
		warnings = append(warnings, w)
	}
	return warnings, err
}

// Commit does what goes with storing the list. Should the share end, the name must not lead a project to a stranger.
func (s Share) Commit(ctx context.Context, w service.Writer) error {
	if slices.ContainsFunc(s.Before, func(id uuid.UUID) bool { return !slices.Contains(s.After, id) }) {
		w.MarkRevocation()
	}
	if len(s.newcomers()) == 0 || s.Public {
		return nil
	}
	existing, err := w.Tx.Project.Query().Where(project.IDIn(s.newcomers()...)).IDs(ctx)
	for i := 0; i < len(existing) && err == nil; i++ {
		err = w.Tx.AddFormerName(ctx, existing[i], s.Name)
	}
	return err
}
