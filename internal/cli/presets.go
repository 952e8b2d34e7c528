package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func presetCommand() *cobra.Command {
	cmd := group("preset", "Read and delete revision presets",
		command("list", "List presets", cobra.NoArgs, listPresets),
		command("get NAME", "Print what a preset sets", cobra.ExactArgs(1), getPreset),
		command("delete NAME", "Delete a preset; revisions that were made from it stay", cobra.ExactArgs(1), deleteByName("deleteRevisionPreset")),
	)
	cmd.Long = "Read and delete revision presets. To make or change one, apply a file with `kind: Preset`."
	return cmd
}

func (s *session) presets(ctx context.Context, name any) ([]gjson.Result, error) {
	return s.list(ctx, `query($name: String, $after: String) {
		revisionPresets(filter: {name: {equals: $name}}, first: 200, after: $after) { nodes { id name description spec }`+pageInfo+`}
	}`, object{"name": name})
}

func listPresets(ctx context.Context, s *session, _ []string) error {
	presets, err := s.presets(ctx, nil)
	if err == nil {
		s.printRows(presets, "There are no presets.", field("NAME", "name"), field("MODEL", "spec.model"), field("DESCRIPTION", "description"))
	}
	return err
}

func getPreset(ctx context.Context, s *session, args []string) error {
	presets, err := s.presets(ctx, args[0])
	if err != nil {
		return err
	}
	if len(presets) == 0 {
		return fmt.Errorf("there is no preset %q; `infergate preset list` lists them", args[0])
	}
	return s.printDocument(presets[0].Get("spec"))
}
