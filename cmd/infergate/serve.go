package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"infergate/internal/config"
	"infergate/internal/server"
	"infergate/internal/store"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server: the API, the controller and the inference gateway",
		Long: "Run the server: the API, the controller and the inference gateway.\n" +
			"Each flag is also a variable, such as INFERGATE_DATA_DIR, and a key in the file of --config.",
		Args: cobra.NoArgs,
		RunE: serve,
	}
	config.AddFlags(cmd.Flags())
	return cmd
}

func serve(cmd *cobra.Command, _ []string) error {
	settings, err := config.Load(cmd.Flags(), os.Getenv)
	if err != nil {
		return err
	}
	log := server.NewLog(os.Stderr, settings)
	slog.SetDefault(log)
	klog.SetSlogLogger(log)

	// The live heap is a few megabytes, at which the collector would run all the time. Counting an untouched
	// block gives it a floor that takes no real memory, where a higher GOGC would multiply a large heap too.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		defer runtime.KeepAlive(make([]byte, 32<<20))
	}

	hurry, hurryUp := context.WithCancel(context.Background())
	defer hurryUp()
	context.AfterFunc(cmd.Context(), func() {
		second, stop := onSignal()
		defer stop()
		<-second.Done()
		hurryUp()
	})

	options := server.Options{Version: currentVersion(), Log: log, Hurry: hurry}
	// A container's terminal is a log too.
	if isatty.IsTerminal(os.Stdout.Fd()) && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		options.Terminal = os.Stdout
	}
	return server.Run(cmd.Context(), settings, options)
}

func backupCommand() *cobra.Command {
	var dataDir string
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the SQLite database to a new file, also while the server runs",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := cmp.Or(dataDir, os.Getenv("INFERGATE_DATA_DIR"), config.DefaultDataDir())
			if err := store.Backup(cmd.Context(), dir, args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. It can be restored only with the server's encryption key, so keep that too.\n", args[0])
			return nil
		},
	}
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "the server's data `directory`, or INFERGATE_DATA_DIR")
	return cmd
}
