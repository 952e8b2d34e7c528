package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// setPage is the most IDs that one addToSet takes.
const setPage = 100

// thing is something stored that a document describes.
type thing struct {
	kind              *kind
	id, name, project string
	// document is there only in an export.
	document gjson.Result
}

func (t thing) label() string { return t.kind.label(t.name) }

// things pages through exportDocuments or setMembers. The query takes $kind and $after.
func (s *session) things(ctx context.Context, query string, variables object, of []*kind) (things []thing, _ error) {
	for _, k := range of {
		variables["kind"], variables["after"] = k.enum, nil
		for more := true; more; {
			page, err := s.call(ctx, query, variables)
			if err != nil {
				return nil, err
			}
			more = len(page.Array()) > 0
			for _, t := range page.Array() {
				things = append(things, thing{k, t.Get("id").Str, t.Get("name").Str, t.Get("projectName").Str, t.Get("document")})
				variables["after"] = t.Get("id").Str
			}
		}
	}
	return things, nil
}

// stale returns what --prune would delete, with what refers to another before that other.
func (s *session) stale(ctx context.Context, set documentSet) ([]thing, error) {
	if !set.prune {
		return nil, nil
	}
	members, err := s.things(ctx, `query($set: String!, $kind: DocumentKind!, $after: ID) { setMembers(set: $set, kind: $kind, after: $after) { id name projectName } }`,
		object{"set": set.name}, set.kinds)
	if err != nil {
		return nil, err
	}
	projects, err := s.projectNames(ctx)
	members = slices.DeleteFunc(members, func(t thing) bool {
		outside := s.project != "" && t.project != projects[s.project]
		return outside || slices.ContainsFunc(set.manifests, func(m manifest) bool {
			sameProject := t.project == projects[m.project()] || t.project == "" || m.kind == webhookKind // whose names are unique
			return m.kind == t.kind && m.name() == t.name && sameProject
		})
	})
	slices.Reverse(members)
	return members, err
}

// projectNames maps each ID and name of the caller's projects to the name, and "" to that of the project that it works in by default.
func (s *session) projectNames(ctx context.Context) (map[string]string, error) {
	viewer, err := s.call(ctx, `{ viewer { projects { id name } } }`, nil)
	projects, names := viewer.Get("projects").Array(), map[string]string{"": "default"}
	for _, p := range projects {
		name := p.Get("name").Str
		names[p.Get("id").Str], names[name] = name, name
		if len(projects) == 1 {
			names[""] = name
		}
	}
	return names, err
}

func (s *session) confirmPrune(ctx context.Context, stale []thing) error {
	for _, t := range stale {
		s.say("%s: to be deleted%s", t.label(), inProject(t.project))
	}
	if yes, _ := s.cmd.Flags().GetBool("yes"); yes || len(stale) == 0 {
		return nil
	}
	if !isTerminal(s.in) {
		return errors.New("nothing was changed; add --yes to delete these")
	}
	fmt.Fprint(s.progress, "Delete these? [y/N] ")
	answer, err := interruptible(ctx, func() ([]byte, error) { return bufio.NewReader(s.in).ReadBytes('\n') })
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(string(answer)))) {
		return errors.Join(errors.New("nothing was changed"), err)
	}
	return nil
}

// addToSet records the things that were applied under --set, which may be only the first of the manifests.
func (s *session) addToSet(ctx context.Context, set documentSet, results []gjson.Result) (err error) {
	var ids []string
	for i, result := range results {
		if set.name != "" && set.manifests[i].kind != projectKind {
			ids = append(ids, result.Get("id").Str)
		}
	}
	for page := range slices.Chunk(ids, setPage) {
		_, failed := s.send(ctx, "addToSet", "AddToSetInput", object{"set": set.name, "ids": page}, "added")
		err = cmp.Or(err, failed)
	}
	return err
}

// prune never deletes what has just been applied, however a document named its project.
func (s *session) prune(ctx context.Context, stale []thing, kept []gjson.Result) error {
	var failures []error
	for _, t := range stale {
		if slices.ContainsFunc(kept, func(result gjson.Result) bool { return result.Get("id").Str == t.id }) {
			continue
		}
		if err := s.deleteThing(ctx, t); err != nil {
			failures = append(failures, fmt.Errorf("%s was not deleted: %s", t.label(), Explain(err)))
		} else {
			s.say("%s: deleted", t.label())
		}
	}
	return errors.Join(failures...)
}

// deleteThing waits for a deployment to be gone, since its folders are in use until then.
func (s *session) deleteThing(ctx context.Context, t thing) error {
	if t.kind != deploymentKind {
		_, err := s.send(ctx, t.kind.delete, "DeleteByIdInput", object{"id": t.id}, "deletedIds")
		return err
	}
	payload, err := s.mutate(ctx, t.kind.delete, "DeploymentIdInput", object{"id": t.id})
	if err == nil {
		_, err = s.await(ctx, payload.Get("deployment"), checkHealth)
	}
	return err
}
