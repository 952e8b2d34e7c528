package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"infergate/internal/fault"
)

// manifest is one deployment as a file or the flags of deploy describe it.
type manifest struct {
	// input is a CreateDeploymentInput.
	input object
	// sources has the file and line of each path of the input, if it came from a file.
	sources map[fault.Path]string
}

func (m manifest) name() string {
	name, _ := child(m.input, "metadata")["name"].(string)
	return strings.TrimSpace(name)
}

// child returns the object at a path of keys, and makes it if it is missing.
func child(o object, keys ...string) object {
	for _, key := range keys {
		next, ok := o[key].(object)
		if !ok {
			next = object{}
			o[key] = next
		}
		o = next
	}
	return o
}

// locate gives each of an error's problems the line that it is about.
func (m manifest) locate(err error) error {
	problem, ok := errors.AsType[*fault.Error](err)
	if !ok || m.sources == nil {
		return err
	}
	if len(problem.Fields) == 0 {
		return fmt.Errorf("%s: %s", m.sources[""], Explain(err))
	}
	var located []error
	for _, f := range problem.Fields {
		path := strings.TrimPrefix(strings.TrimPrefix(string(f.Path), "input"), ".")
		source := m.sources[fault.Nearest(m.sources, fault.Path(path))]
		located = append(located, fmt.Errorf("%s: %s", source, strings.TrimSpace(path+" "+f.Message)))
	}
	return errors.Join(located...)
}

// fromFiles returns a command that reads manifests and hands them to run.
func fromFiles(use, short string, run func(context.Context, *session, []manifest) error, extras ...commandOption) *cobra.Command {
	var files []string
	var definition string
	cmd := command(use+" -f FILE", short, cobra.NoArgs, func(ctx context.Context, s *session, _ []string) error {
		manifests, err := s.readManifests(ctx, files)
		if err != nil {
			return err
		}
		if definition != "" && len(manifests) > 1 {
			return fmt.Errorf("--definition is for one deployment, but the files have %d", len(manifests))
		}
		if err := s.addDefinition(manifests[0].input, definition); err != nil {
			return err
		}
		return run(ctx, s, manifests)
	}, append(extras, withAck)...)
	cmd.Flags().StringArrayVarP(&files, "file", "f", nil, "YAML or JSON `file` of deployments, a directory of such files, or - for standard input")
	cmd.Flags().StringVar(&definition, "definition", "", "model-definition.yaml `file` on this machine")
	_ = cmd.MarkFlagRequired("file")
	return cmd
}

func applyCommand() *cobra.Command {
	return fromFiles("apply", "Make deployments exactly as files describe them", apply, withWait)
}

func planCommand() *cobra.Command {
	var objects bool
	cmd := fromFiles("plan", "Show what apply would change", func(ctx context.Context, s *session, manifests []manifest) error {
		return plan(ctx, s, manifests, objects)
	})
	cmd.Flags().BoolVar(&objects, "manifests", false, "print the Kubernetes objects too")
	return cmd
}

// addSharedFlags adds --project and --ack to a manifest.
func (s *session) addSharedFlags(m manifest) error {
	if metadata := child(m.input, "metadata"); s.project != "" {
		if own := metadata["projectId"]; own != nil && own != s.project {
			return m.locate(fault.At(fault.BadInput, "metadata.projectId", "is %q, but --project is %q", own, s.project))
		}
		metadata["projectId"] = s.project
	}
	codes, _ := m.input["acknowledgedWarnings"].([]any)
	for _, code := range s.acknowledged {
		codes = append(codes, code)
	}
	m.input["acknowledgedWarnings"] = codes
	return nil
}

// plans asks what each manifest would do, and fails with the problems of all.
func (s *session) plans(ctx context.Context, manifests []manifest, selection string) ([]gjson.Result, error) {
	plans, errs := make([]gjson.Result, len(manifests)), make([]error, len(manifests))
	for i, m := range manifests {
		errs[i] = s.addSharedFlags(m)
		if errs[i] == nil {
			plans[i], errs[i] = s.call(ctx, `query($input: CreateDeploymentInput!) {
				planDeployment(input: $input) { action warnings { code message blocking } `+selection+` }
			}`, object{"input": m.input})
		}
		errs[i] = m.locate(errs[i])
		if errors.Is(errs[i], errUnreachable) {
			break
		}
	}
	return plans, errors.Join(errs...)
}

// unacknowledged returns the error that a plan's unacknowledged warnings would cause.
func unacknowledged(m manifest, plan gjson.Result) error {
	acknowledged, _ := m.input["acknowledgedWarnings"].([]any)
	var warnings []fault.Warning
	for _, w := range plan.Get("warnings").Array() {
		if w.Get("blocking").Bool() && !slices.Contains(acknowledged, any(w.Get("code").Str)) {
			warnings = append(warnings, fault.Warning{Code: w.Get("code").Str, Message: w.Get("message").Str})
		}
	}
	if warnings == nil {
		return nil
	}
	return m.locate(&fault.Error{Code: fault.Unacknowledged, Warnings: warnings})
}

// apply plans everything first, so that a mistake in the last deployment leaves the first unchanged too.
func apply(ctx context.Context, s *session, manifests []manifest) error {
	plans, err := s.plans(ctx, manifests, "")
	for i, m := range manifests {
		err = errors.Join(err, unacknowledged(m, plans[i]))
	}
	if err != nil {
		return err
	}
	deployments := make([]gjson.Result, len(manifests))
	for i, m := range manifests {
		payload, err := s.mutate(ctx, "applyDeployment", "CreateDeploymentInput", m.input)
		if err != nil {
			return m.locate(err)
		}
		s.say("%s: %s", m.name(), applied[plans[i].Get("action").Str])
		deployments[i] = payload.Get("deployment")
	}
	var failures []error
	for i, before := range deployments {
		now, err := s.await(ctx, before, checkRollout)
		deployments[i], failures = now, append(failures, err)
		if err == nil && !s.wantsJSON() {
			s.print("%s", summary(now))
		}
	}
	if s.wantsJSON() {
		s.printJSON(jsonList(deployments))
	}
	return errors.Join(failures...)
}

var (
	applied = map[string]string{"NONE": "unchanged", "CREATE": "created", "UPDATE_IN_PLACE": "changed in place", "ROLL_OUT": "rolling out a new revision"}
	planned = map[string]string{"NONE": "no change", "CREATE": "would be created", "UPDATE_IN_PLACE": "would change in place", "ROLL_OUT": "would roll out a new revision"}
)

func plan(ctx context.Context, s *session, manifests []manifest, objects bool) error {
	selection := "changes { path from to } peakResources { resourceType quantity } memory { weightsBytes cacheBytesPerToken neededBytes deviceBytes }"
	if objects {
		selection += " manifests"
	}
	plans, err := s.plans(ctx, manifests, selection)
	if err != nil {
		return err
	}
	if s.wantsJSON() {
		for i, m := range manifests {
			plans[i] = gjson.Parse(`{"name":` + string(gjson.AppendJSONString(nil, m.name())) + "," + plans[i].Raw[1:])
		}
		s.printJSON(jsonList(plans))
		return nil
	}
	for i, p := range plans {
		s.print("%s: %s", manifests[i].name(), planned[p.Get("action").Str])
		for _, change := range p.Get("changes").Array() {
			switch path, from, to := change.Get("path"), change.Get("from"), change.Get("to"); {
			case from.Type == gjson.Null:
				s.print("  + %s: %s", path, to.Raw)
			case to.Type == gjson.Null:
				s.print("  - %s: %s", path, from.Raw)
			default:
				s.print("  ~ %s: %s -> %s", path, from.Raw, to.Raw)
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
		if objects {
			s.print("%s", p.Get("manifests"))
		}
	}
	return nil
}
