// Package cli is the command line: a client of the API like any other. It sends what it was given and no
// more, so only the server applies defaults.
package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// object is a JSON object on its way to the API.
type object = map[string]any

// session is one run of a command.
type session struct {
	*client
	cmd *cobra.Command
	in  io.Reader
	// out gets results and progress gets all else, so that a script can parse the results alone.
	out, progress io.Writer

	options
}

// options are the flags that several commands share.
type options struct {
	url, dataDir, project, output string
	acknowledged, formats         []string
	noWait                        bool
	timeout                       time.Duration
}

// Commands returns the commands that call a server.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		deployCommand(), applyCommand(), planCommand(), exportCommand(), getCommand(), describeCommand(), topCommand(), logsCommand(), chatCommand(),
		scaleCommand(), stopCommand(), startCommand(), restartCommand(), deleteCommand(),
		rolloutCommand(), policyCommand(), ruleCommand(), envCommand(), presetCommand(), folderCommand(), modelCommand(), providerCommand(), shareCommand(), priceCommand(),
		projectCommand(), secretCommand(), tokenCommand(), keyCommand(), usageCommand(), batchCommand(), capturesCommand(),
		webhookCommand(), auditCommand(), doctorCommand(),
	}
}

// action is what a command does once it knows its server.
type action func(ctx context.Context, s *session, args []string) error

// commandOption adds flags or help that several commands share.
type commandOption func(*session)

// command returns a command with the flags that every command has.
func command(use, short string, args cobra.PositionalArgs, run action, extras ...commandOption) *cobra.Command {
	s := &session{options: options{formats: []string{"table", "json"}}}
	s.cmd = &cobra.Command{
		Use:   use,
		Short: short,
		Args: func(cmd *cobra.Command, given []string) error {
			if err := args(cmd, given); err != nil {
				return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(s.formats, s.output) {
				return fmt.Errorf("--output is %q, but must be %s", s.output, strings.Join(s.formats, " or "))
			}
			if err := s.open(); err != nil {
				return err
			}
			return run(cmd.Context(), s, args)
		},
	}
	flags := s.cmd.Flags()
	flags.StringVar(&s.url, "url", "", "`URL` of the server, or INFERGATE_URL (default: the one on this machine)")
	flags.StringVar(&s.dataDir, "data-dir", "", "data `directory` of the server on this machine, or INFERGATE_DATA_DIR")
	flags.StringVarP(&s.project, "project", "p", "", "`name` of the project to work in")
	flags.StringVarP(&s.output, "output", "o", "table", "table or json")
	for _, add := range extras {
		add(s)
	}
	return s.cmd
}

func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

func (s *session) open() (err error) {
	s.in, s.out, s.progress = s.cmd.InOrStdin(), s.cmd.OutOrStdout(), s.cmd.ErrOrStderr()
	s.client, err = connect(s.url, s.dataDir)
	return err
}

// withWait marks a command that follows its change to the end.
func withWait(s *session) {
	s.cmd.Flags().BoolVar(&s.noWait, "no-wait", false, "return as soon as the change is accepted")
	s.cmd.Flags().DurationVar(&s.timeout, "timeout", 0, "stop waiting, and fail, after this long (default: never)")
}

// withCSV marks a command whose rows are for a spreadsheet too.
func withCSV(s *session) {
	s.formats = append(s.formats, "csv")
	s.cmd.Flags().Lookup("output").Usage = "table, json or csv"
}

// withAck marks a command that can meet blocking warnings.
func withAck(s *session) {
	s.cmd.Flags().StringSliceVar(&s.acknowledged, "ack", nil, "go ahead despite the warning with this `code`")
}

// withNameCompletion marks a command whose first argument is a deployment, for the shell to complete.
func withNameCompletion(s *session) {
	s.cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 || s.open() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		data, _ := s.call(ctx, `query($prefix: String) {
			deployments(filter: {name: {startsWith: $prefix}}, first: 200) { nodes { name } }
		}`, object{"prefix": prefix})
		return texts(data.Get("nodes.#.name")), cobra.ShellCompDirectiveNoFileComp
	}
}

func withExample(text string) commandOption {
	return func(s *session) { s.cmd.Example = text }
}
