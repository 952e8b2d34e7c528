package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// documentSet is what apply and plan work on.
type documentSet struct {
	// manifests are in the order of their kinds, and have only those in kinds.
	manifests []manifest
	kinds     []*kind
	// name is that of --set, if any.
	name  string
	prune bool
}

// sourceFlags say which documents to read.
type sourceFlags struct {
	names            []string
	definition, set  string
	recursive, prune bool
}

// fromFiles returns a command that reads documents and hands them to run.
func fromFiles(use, short string, run func(context.Context, *session, documentSet) error, extras ...commandOption) *cobra.Command {
	var f sourceFlags
	cmd := command(use+" -f FILE", short, cobra.NoArgs, func(ctx context.Context, s *session, _ []string) error {
		set, err := f.read(ctx, s)
		if err != nil {
			return err
		}
		return run(ctx, s, set)
	}, append(extras, withAck, withKinds)...)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.names, "file", "f", nil, "YAML or JSON `file` of documents, a directory of such files, or - for standard input")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "read the folders inside a directory too")
	flags.StringVar(&f.definition, "definition", "", "model-definition.yaml `file` on this machine")
	flags.StringVar(&f.set, "set", "", "the `name` under which these files are applied, for --prune")
	flags.BoolVar(&f.prune, "prune", false, "delete what was last applied under --set, and the files no longer have")
	_ = cmd.MarkFlagRequired("file")
	return cmd
}

func (f *sourceFlags) read(ctx context.Context, s *session) (set documentSet, err error) {
	set.name, set.prune = strings.TrimSpace(f.set), f.prune
	if set.name == "" && (f.prune || s.cmd.Flags().Changed("set")) {
		return set, errors.New("--set needs a name, which tells what these files have applied from all else")
	}
	if set.kinds, err = s.wantedKinds(); err != nil {
		return set, err
	}
	files, err := f.files(s)
	if err != nil {
		return set, err
	}
	all, err := s.readManifests(ctx, files)
	if err != nil {
		return set, err
	}
	for _, k := range set.kinds {
		set.manifests = append(set.manifests, slices.DeleteFunc(slices.Clone(all), func(m manifest) bool { return m.kind != k })...)
	}
	switch {
	case len(all) == 0:
		return set, fmt.Errorf("there is no deployment in %s, nor any other document", strings.Join(f.names, ", "))
	case len(set.manifests) == 0:
		return set, fmt.Errorf("no document in %s is of the --kind", strings.Join(f.names, ", "))
	case f.definition != "" && (len(set.manifests) > 1 || set.manifests[0].kind != deploymentKind):
		return set, fmt.Errorf("--definition is for one deployment, but the files have %d documents, starting with %s", len(set.manifests), set.manifests[0].label())
	}
	return set, s.addDefinition(set.manifests[0].input, f.definition)
}

// files replaces each directory by its files, and says which folders that leaves unread.
func (f *sourceFlags) files(s *session) (files []string, _ error) {
	var skipped []string
	for _, name := range f.names {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			files = append(files, name)
			continue
		}
		found, left, err := listDirectory(name, f.recursive)
		if err != nil {
			return nil, err
		}
		files, skipped = append(files, found...), append(skipped, left...)
	}
	if len(skipped) == 0 {
		return files, nil
	}
	advice := "add -R to read them"
	if f.recursive {
		advice = "they are links, so name each with -f from outside the directory"
	}
	if f.prune {
		return nil, fmt.Errorf("--prune would delete what is in folders that are skipped: %s; %s", strings.Join(skipped, ", "), advice)
	}
	s.say("These folders are skipped: %s; %s.", strings.Join(skipped, ", "), advice)
	return files, nil
}

// listDirectory returns the YAML and JSON files in a directory, and the folders that it did not enter. It ignores what is hidden.
func listDirectory(dir string, recursive bool) (files, skipped []string, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		path, base := filepath.Join(dir, entry.Name()), strings.ToLower(entry.Name())
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(base, "."):
		case entry.IsDir() && recursive:
			inside, left, err := listDirectory(path, true)
			if err != nil {
				return nil, nil, err
			}
			files, skipped = append(files, inside...), append(skipped, left...)
		case err == nil && info.IsDir():
			skipped = append(skipped, path)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(base)) && !strings.HasPrefix(base, "model-definition."):
			files = append(files, path)
		}
	}
	return files, skipped, nil
}
