package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func exportCommand() *cobra.Command {
	cmd := command("export", "Print what runs as documents that apply as no change", cobra.NoArgs, exportDocuments, withKinds, withExample(
		`  infergate export -p search --kind deployment
  infergate export --dir ops`))
	cmd.Flags().String("dir", "", "write a file for each document into this new or empty `directory`")
	cmd.Flags().Lookup("output").Usage = "json for a list in JSON, and not YAML"
	cmd.MarkFlagsMutuallyExclusive("dir", "output")
	return cmd
}

func exportDocuments(ctx context.Context, s *session, _ []string) error {
	things, err := s.exported(ctx)
	switch {
	case err != nil:
		return err
	case s.flag("dir") != "":
		if err = writeTree(s.flag("dir"), things); err == nil {
			s.say("Wrote %d documents. Apply them with `infergate apply -R -f %s`.", len(things), shellQuote(s.flag("dir")))
		}
		return err
	case s.wantsJSON():
		documents := make([]gjson.Result, len(things))
		for i, t := range things {
			documents[i] = t.withKind()
		}
		s.printJSON(jsonList(documents))
		return nil
	}
	for _, t := range things {
		text, err := toYAML(t.withKind())
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(s.out, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// exported returns the things of --kind and --project, in an order that is the same in every installation.
func (s *session) exported(ctx context.Context) ([]thing, error) {
	wanted, err := s.wantedKinds()
	if err != nil {
		return nil, err
	}
	projects, err := s.projectNames(ctx)
	if err != nil {
		return nil, err
	}
	if projects[s.project] == "" {
		return nil, fmt.Errorf("there is no project %q", s.project)
	}
	things, err := s.things(ctx, `query($kind: DocumentKind!, $after: ID) { exportDocuments(kind: $kind, after: $after) { id name projectName document } }`, object{}, wanted)
	things = slices.DeleteFunc(things, func(t thing) bool { return s.project != "" && t.project != projects[s.project] })
	slices.SortFunc(things, func(a, b thing) int {
		return cmp.Or(slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind), cmp.Compare(a.project, b.project), cmp.Compare(a.name, b.name))
	})
	return things, err
}

func (t thing) withKind() gjson.Result {
	return gjson.Parse(`{"kind":"` + t.kind.name + `",` + t.document.Raw[1:])
}

// writeTree refuses a directory that has files, since those of things that are gone would stay among the new ones.
func writeTree(dir string, things []thing) error {
	entries, _ := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }) {
		return fmt.Errorf("%s is not empty; remove its files, or choose another --dir", dir)
	}
	taken := map[string]int{}
	for _, t := range things {
		path := filepath.Join(dir, t.fileStem())
		// No stem has a dot, so a numbered one is never another's.
		if taken[path]++; taken[path] > 1 {
			path += fmt.Sprintf(".%d", taken[path])
		}
		text, err := toYAML(t.withKind())
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o750)
		}
		if err == nil {
			err = os.WriteFile(path+".yaml", text, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fileStem is a thing's path in a tree, without the extension.
func (t thing) fileStem() string {
	name := filepath.Join(slug(t.kind.noun)+"s", slug(t.name))
	if t.kind == projectKind {
		name = "project"
	}
	if t.project == "" {
		return name
	}
	return filepath.Join("projects", slug(t.project), name)
}

var unsafeInFileNames = regexp.MustCompile(`[^a-z0-9_]+`)

// slug makes a name safe on every file system. It is also one that apply does not pass over.
func slug(name string) string {
	name = strings.Trim(unsafeInFileNames.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if name == "" || name == "model-definition" {
		return "_" + name
	}
	return name[:min(len(name), 100)]
}
