package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func shareCommand() *cobra.Command {
	return command("share NAME PROJECT...", "Set which other projects may call a deployment, or none", cobra.MinimumNArgs(2), share, withNameCompletion, withAck)
}

func share(ctx context.Context, s *session, args []string) error {
	id, err := s.deploymentID(ctx, args[0])
	if err != nil {
		return err
	}
	input := object{"id": id, "sharedWith": listOrNone(args[1:]), "acknowledgedWarnings": s.acknowledged}
	payload, err := s.send(ctx, "updateDeployment", "UpdateDeploymentInput", input, `deployment { id name networkAccess { sharedWith { id name } } }`+warningFields)
	if d := payload.Get("deployment"); err == nil {
		s.printResult(d, "%s is shared with: %s", d.Get("name"), cmp.Or(strings.Join(texts(d.Get("networkAccess.sharedWith.#.name")), ", "), none))
	}
	return err
}

// listOrNone returns an empty list for the one word none.
func listOrNone(items []string) []string {
	if len(items) == 1 && items[0] == none {
		return []string{}
	}
	return items
}

func withShare(s *session) {
	s.cmd.Flags().StringSlice("share", nil, "other `projects` that may call it, or none (default: as before)")
}

// sharedWith returns nil if --share was not given.
func (s *session) sharedWith() []string {
	if !s.cmd.Flags().Changed("share") {
		return nil
	}
	projects, _ := s.cmd.Flags().GetStringSlice("share")
	return listOrNone(projects)
}
