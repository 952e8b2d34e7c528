// Package simulator is a small OpenAI-style engine that runs no model. It is for demos, tests and
// benchmarks: flags set its pace and its failures, and its answers say which replica gave them.
package simulator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// crashCode is the exit code of a crash that a flag asked for.
const crashCode = 3

var errCrash = errors.New("the simulator crashed, as its flags asked")

// Command returns `simulate`.
func Command() *cobra.Command {
	var (
		settings     Settings
		host         string
		port         uint16
		headless     bool
		crashAtStart bool
		crashAfter   time.Duration
	)
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Run a simulator of an OpenAI-style engine, which needs no model",
		Long: "Run a simulator of an OpenAI-style engine, which needs no model.\n\n" +
			"Each flag is also a variable: --token-delay is SIMULATOR_TOKEN_DELAY.",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(readVariables(cmd.LocalFlags()), settings.check()); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			var err error
			switch {
			case crashAtStart:
				err = errCrash
			case headless:
				cmd.Println("simulator running as a headless worker")
				<-ctx.Done()
			default:
				address := net.JoinHostPort(host, strconv.Itoa(int(port)))
				err = serve(ctx, address, settings, crashAfter, cmd.OutOrStdout())
			}
			if errors.Is(err, errCrash) {
				cmd.PrintErrln(err)
				os.Exit(crashCode)
			}
			return err
		},
	}
	f := cmd.Flags()
	f.StringVar(&host, "host", "127.0.0.1", "address to listen on")
	f.Uint16Var(&port, "port", 8000, "port to listen on; 0 picks one")
	f.Bool("data-parallel-hybrid-lb", false, "as for vLLM, have Infergate send requests to every pod of a multi-node replica")
	f.BoolVar(&headless, "headless", false, "serve nothing, as a worker of a multi-node replica does")
	f.BoolVar(&crashAtStart, "crash-at-start", false, "exit with code 3 before listening")
	f.DurationVar(&crashAfter, "crash-after", 0, "exit with code 3 after this long")
	settings.bind(f)
	return cmd
}

// readVariables sets each flag that was not given from its SIMULATOR_ variable.
func readVariables(flags *pflag.FlagSet) error {
	var problems []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "SIMULATOR_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		// Kubernetes sets SIMULATOR_PORT to a URL beside a Service called simulator.
		if value, ok := os.LookupEnv(name); ok && !f.Changed && !strings.HasPrefix(value, "tcp://") {
			if err := f.Value.Set(value); err != nil {
				problems = append(problems, fmt.Errorf("%s is %q, which is not a valid %s", name, value, f.Value.Type()))
			}
		}
	})
	return errors.Join(problems...)
}

// serve answers until ctx ends, and then cuts whatever is running, as llama.cpp and vLLM do.
func serve(ctx context.Context, address string, settings Settings, crashAfter time.Duration, log io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("the simulator cannot listen: %w", err)
	}
	if crashAfter > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, crashAfter, errCrash)
		defer cancel()
	}
	settings.Log = log
	server := &http.Server{Handler: New(settings), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	_, _ = fmt.Fprintf(log, "simulator of %q listening on http://%s\n", settings.Model, listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	if cause := context.Cause(ctx); errors.Is(cause, errCrash) {
		return cause
	}
	_, _ = fmt.Fprintln(log, "simulator stopped")
	return nil
}
