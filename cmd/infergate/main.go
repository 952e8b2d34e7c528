// Infergate deploys and serves AI models behind one GraphQL API. This binary is its server and its client.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // schedules name time zones, and a container image may have none

	"github.com/spf13/cobra"

	"infergate/internal/cli"
	"infergate/internal/platform/local"
	"infergate/internal/simulator"
)

// version is set by the linker in releases.
var version string

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, cli.Explain(err))
		if errors.Is(err, cli.ErrDrift) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run() error {
	// A supervisor takes no flags, and handles its own signals.
	if len(os.Args) > 1 && os.Args[1] == local.SuperviseCommand {
		return local.Supervise(os.Args[2:])
	}
	ctx, stop := onSignal()
	defer stop()
	return rootCommand().ExecuteContext(ctx)
}

// onSignal returns a context that ends at the next Ctrl-C or SIGTERM.
func onSignal() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "infergate",
		Short:         "Deploy and serve AI models behind one GraphQL API",
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("Server", serveCommand(), backupCommand(), schemaCommand(), simulator.Command())
	add("Client", cli.Commands()...)
	return root
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
