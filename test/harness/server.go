package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/config"
	"infergate/internal/platform/local"
)

// Server is one instance of infergate serve. Its Client has the admin key.
type Server struct {
	*Client
	DataDir string
	// Database is a PostgreSQL URL, or empty for SQLite.
	Database string

	flags, env []string
	// binary is empty for the one under test.
	binary  string
	logFile string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start starts a server with an empty database, and waits until it is ready.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	s := New(t, options...)
	s.Restart()
	return s
}

// New prepares a server, for Restart or Launch to start.
func New(t testing.TB, options ...Option) *Server {
	t.Helper()
	dir := t.TempDir()
	s := &Server{Client: NewClient(t, "", ""), DataDir: filepath.Join(dir, "data"), logFile: filepath.Join(dir, "log")}
	for _, option := range options {
		option(s)
	}
	t.Cleanup(s.cleanUp)
	return s
}

// Peer starts another instance on the same PostgreSQL database, with the same keys and settings.
func (s *Server) Peer(options ...Option) *Server {
	s.t.Helper()
	inherited := []Option{
		Database(s.Database), Flags(s.flags...),
		Env("INFERGATE_ADMIN_KEY="+s.Key, "INFERGATE_ENCRYPTION_KEY="+s.key("INFERGATE_ENCRYPTION_KEY", "encryption.key")),
		Env(s.env...),
	}
	return Start(s.t, append(inherited, options...)...)
}

// Restart starts the server on the address that it had, after stopping it if it runs. Its replicas run on.
func (s *Server) Restart(options ...Option) {
	s.t.Helper()
	s.Stop()
	require.NoError(s.t, s.Launch(options...))
}

// Launch starts the server and waits until it is ready. If it exits instead, the error has its output.
func (s *Server) Launch(options ...Option) error {
	s.t.Helper()
	for _, option := range options {
		option(s)
	}
	address := "127.0.0.1:0"
	if _, previous, ok := strings.Cut(s.URL, "://"); ok {
		address = previous
	}
	urlFile := filepath.Join(s.DataDir, config.URLFile)
	_ = os.Remove(urlFile)
	log, err := os.OpenFile(s.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(s.t, err)
	defer log.Close()
	earlier := len(s.Log())

	cmd := Command(s.t, append([]string{"serve", "--listen", address, "--data-dir", s.DataDir, "--database", s.Database}, s.flags...)...)
	cmd.Path, cmd.Env = cmp.Or(s.binary, cmd.Path), append(cmd.Env, s.env...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(s.t, cmd.Start())
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()

	Eventually(s.t, func() error {
		if !s.Running() {
			return nil
		}
		url, err := os.ReadFile(urlFile)
		if err != nil {
			return err
		}
		s.URL = strings.TrimSpace(string(url))
		return s.ready()
	})
	if !s.Running() {
		s.cmd = nil
		return fmt.Errorf("the server ended with %s:\n%s", cmd.ProcessState, s.Log()[earlier:])
	}
	s.Key = s.key("INFERGATE_ADMIN_KEY", config.AdminKeyFile)
	return nil
}

func (s *Server) ready() error {
	response, err := s.HTTP.Get(s.URL + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("/readyz answers " + response.Status)
	}
	return nil
}

// key returns a key from the variable that gave it, or from the file in which the server keeps it.
func (s *Server) key(variable, file string) string {
	for _, setting := range slices.Backward(s.env) {
		if key, ok := strings.CutPrefix(setting, variable+"="); ok {
			return key
		}
	}
	key, err := os.ReadFile(filepath.Join(s.DataDir, file))
	require.NoError(s.t, err)
	return strings.TrimSpace(string(key))
}

// Running reports whether the server's process lives.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.cmd != nil
	}
}

// PID returns the ID of the server's process.
func (s *Server) PID() int {
	return s.cmd.Process.Pid
}

// Signal sends the server a signal, and does not wait.
func (s *Server) Signal(signal syscall.Signal) {
	s.t.Helper()
	require.NoError(s.t, s.cmd.Process.Signal(signal))
}

// Stop sends SIGTERM, and waits for a clean exit.
func (s *Server) Stop() {
	s.t.Helper()
	if s.Running() {
		s.Signal(syscall.SIGTERM)
		assert.Zero(s.t, s.Wait(), "exit code of the server")
	}
}

// Kill is kill -9.
func (s *Server) Kill() {
	s.t.Helper()
	if s.Running() {
		s.Signal(syscall.SIGKILL)
		s.Wait()
	}
}

// Wait waits for the server's exit, and returns its code.
func (s *Server) Wait() int {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(Patience):
		// SIGQUIT puts the stack of every goroutine in the log.
		s.Signal(syscall.SIGQUIT)
		<-s.exited
		s.t.Error("the server did not exit")
	}
	s.HTTP.CloseIdleConnections()
	code := s.cmd.ProcessState.ExitCode()
	s.cmd = nil
	return code
}

// Log returns all that the server has written, in all its runs.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logFile)
	return string(log)
}

func (s *Server) cleanUp() {
	if s.cmd != nil && !s.Running() {
		s.t.Errorf("the server ended by itself, with %s", s.cmd.ProcessState)
	}
	s.Kill()
	s.stopReplicas()

	log := s.Log()
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "panic serving"} {
		if at := strings.Index(log, sign); at >= 0 {
			s.t.Errorf("in the server:\n%.8000s", log[at:])
			return
		}
	}
	if s.t.Failed() {
		s.t.Logf("the end of the log of %s:\n%s", s.URL, log[max(0, len(log)-6000):])
	}
}

// stopReplicas stops the processes that the data directory has a record of, since they outlive the server.
func (s *Server) stopReplicas() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	root := filepath.Join(s.DataDir, "replicas")
	groups, _ := os.ReadDir(root)
	for _, group := range groups {
		p, err := local.New(filepath.Join(root, group.Name()), config.Group{Name: group.Name()}, slog.New(slog.DiscardHandler))
		if assert.NoError(s.t, err) {
			assert.NoError(s.t, p.StopAll(ctx))
		}
	}
}
