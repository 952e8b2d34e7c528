package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

// ErrDrift ends `plan --exit-code` when the installation is not as the files say.
var ErrDrift = errors.New("the installation differs from the files")

const changeListFields = " changes { path from to } "

var planned = map[string]string{"NONE": "no change", "CREATE": "would be created", "UPDATE_IN_PLACE": "would change in place", "ROLL_OUT": "would roll out a new revision"}

// planFlags say what a plan shows, and how it ends.
type planFlags struct{ objects, defaults, exitCode bool }

func planCommand() *cobra.Command {
	var f planFlags
	cmd := fromFiles("plan", "Show what apply would change", f.plan, withExample("  infergate plan -R -f ops --prune --set ops --exit-code"))
	cmd.Flags().BoolVar(&f.objects, "manifests", false, "print the Kubernetes objects too")
	cmd.Flags().BoolVar(&f.defaults, "defaults", false, "for what is new, print the defaults that it would get too")
	cmd.Flags().BoolVar(&f.exitCode, "exit-code", false, "exit with 2 if anything would change")
	return cmd
}

// plans asks what each manifest would do, and fails with the problems of all. The manifests are in the order of their kinds.
func (s *session) plans(ctx context.Context, manifests []manifest, selection string) ([]gjson.Result, error) {
	plans, errs := make([]gjson.Result, len(manifests)), make([]error, len(manifests))
	var pending []int // those that would change something, or have a problem
	for i, m := range manifests {
		needed := needs(manifests, pending, m)
		// What needs a document with a problem would only repeat that problem.
		if errs[i] = s.addSharedFlags(m); errs[i] == nil && !slices.ContainsFunc(needed, func(n int) bool { return !plans[n].IsObject() }) {
			after := make([]object, len(needed))
			for at, n := range needed {
				after[at] = manifests[n].document()
			}
			plans[i], errs[i] = s.call(ctx, `query($input: DocumentInput!, $after: [DocumentInput!]) {
				planDocument(input: $input, after: $after) { action warnings { code message blocking } `+selection+` }
			}`, object{"input": m.document(), "after": after})
		}
		if errs[i] = m.locate(errs[i]); errors.Is(errs[i], errUnreachable) {
			break
		}
		if plans[i].Get("action").Str != "NONE" {
			pending = append(pending, i)
		}
	}
	return plans, errors.Join(errs...)
}

// needs returns those of the candidates to which a manifest refers, itself or through another, in their order.
func needs(manifests []manifest, candidates []int, m manifest) (needed []int) {
	users := []manifest{m}
	for _, i := range slices.Backward(candidates) {
		candidate := manifests[i]
		if slices.ContainsFunc(users, func(user manifest) bool { return refersTo(user, candidate) }) {
			needed, users = append(needed, i), append(users, candidate)
		}
	}
	slices.Reverse(needed)
	return needed
}

func refersTo(user, used manifest) bool {
	apart := user.project() != "" && used.project() != "" && user.project() != used.project()
	// No deployment may have a provider's secret, so its plan depends on that provider too.
	secret, _ := used.input["apiKeySecret"].(string)
	return user.kind != used.kind && !apart && (mentions(user.input, used.name()) || secret != "" && mentions(user.input, secret))
}

func (f *planFlags) plan(ctx context.Context, s *session, set documentSet) error {
	selection := changeListFields + "peakResources { resourceType quantity } memory { weightsBytes cacheBytesPerToken neededBytes deviceBytes }"
	if f.objects {
		selection += " manifests"
	}
	plans, err := s.plans(ctx, set.manifests, selection)
	if err != nil {
		return err
	}
	stale, err := s.stale(ctx, set)
	if err := cmp.Or(err, s.withProjects(ctx, set.manifests)); err != nil {
		return err
	}
	if s.wantsJSON() {
		s.printJSON(plansAsJSON(set.manifests, plans, stale))
	} else {
		for i, m := range set.manifests {
			f.print(s, m, plans[i])
		}
		for _, t := range stale {
			s.print("%s: would be deleted%s", t.label(), inProject(t.project))
		}
	}
	if f.exitCode && (len(stale) > 0 || slices.ContainsFunc(plans, func(p gjson.Result) bool { return p.Get("action").Str != "NONE" })) {
		return ErrDrift
	}
	return nil
}

func plansAsJSON(manifests []manifest, plans []gjson.Result, stale []thing) gjson.Result {
	var items []gjson.Result
	add := func(k *kind, name, project, plan string) {
		head := compactJSON(object{"kind": k.name, "name": name, "project": optional(project)})
		items = append(items, gjson.Parse(head[:len(head)-1]+","+plan[1:]))
	}
	for i, m := range manifests {
		add(m.kind, m.name(), m.project(), plans[i].Raw)
	}
	for _, t := range stale {
		add(t.kind, t.name, t.project, `{"action":"DELETE"}`)
	}
	return jsonList(items)
}

// withProjects names the project of each manifest that leaves it to the server. A webhook without one is of all projects.
func (s *session) withProjects(ctx context.Context, manifests []manifest) error {
	projects, err := s.projectNames(ctx)
	for _, m := range manifests {
		if identity, _ := m.identity(); m.project() == "" && m.kind.inProject && m.kind != webhookKind {
			identity["projectId"] = projects[""]
		}
	}
	return err
}

func inProject(name string) string {
	if name == "" {
		return ""
	}
	return " in the project " + name
}

func (f *planFlags) print(s *session, m manifest, p gjson.Result) {
	action := p.Get("action").Str
	s.print("%s: %s%s", m.label(), planned[action], inProject(m.project()))
	for _, change := range p.Get("changes").Array() {
		value, given := m.at(change.Get("path").Str)
		if name, isText := value.(string); isText && uuid.Validate(change.Get("to").Str) == nil {
			// The file has a name, of something that may have no ID yet.
			change = gjson.Parse(compactJSON(object{"path": change.Get("path").Str, "from": change.Get("from").Value(), "to": name}))
		}
		if action != "CREATE" || f.defaults || given {
			s.print("  %s", changeLine(change))
		}
	}
	if peak := slots(p.Get("peakResources")); peak != "" {
		s.print("  holds at most: %s", peak)
	}
	if m := p.Get("memory"); m.IsObject() {
		s.print("  memory: about %.1f GiB on each device, of which %.1f are weights", m.Get("neededBytes").Float()/(1<<30), m.Get("weightsBytes").Float()/(1<<30))
	}
	for _, w := range p.Get("warnings").Array() {
		kind := "warning"
		if w.Get("blocking").Bool() {
			kind = "needs --ack"
		}
		s.print("  %s %s: %s", kind, w.Get("code"), w.Get("message"))
	}
	if objects := p.Get("manifests").Str; objects != "" {
		s.print("%s", objects)
	}
}

// changeLine writes a FieldChange.
func changeLine(change gjson.Result) string {
	switch path, from, to := change.Get("path").Str, change.Get("from"), change.Get("to"); {
	case from.Type == gjson.Null:
		return "+ " + path + ": " + readableJSON(to)
	case to.Type == gjson.Null:
		return "- " + path + ": " + readableJSON(from)
	default:
		return "~ " + path + ": " + readableJSON(from) + " -> " + readableJSON(to)
	}
}
