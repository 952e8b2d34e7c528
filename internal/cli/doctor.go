package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func doctorCommand() *cobra.Command {
	return command("doctor", "Check the installation, and say what to do; fail if something does not work", cobra.NoArgs, func(ctx context.Context, s *session, _ []string) error {
		findings, err := s.call(ctx, `{ checkInstallation { subject severity message } }`, nil)
		if err != nil {
			return err
		}
		s.printRows(findings.Array(), "", field("CHECK", "subject"), field("RESULT", "severity"), field("MESSAGE", "message"))
		if failed := findings.Get(`#(severity=="FAILED")#`).Array(); len(failed) > 0 {
			return fmt.Errorf("%d of %d checks failed", len(failed), len(findings.Array()))
		}
		return nil
	})
}
