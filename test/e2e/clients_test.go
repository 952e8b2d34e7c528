package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

// runClient runs a program in a directory, as a client of the server.
func runClient(t *testing.T, s *harness.Server, dir string, env []string, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(harness.Command(t).Env, "INFERGATE_URL="+s.URL, "INFERGATE_API_KEY="+s.Key, "INFERGATE_TEST_BINARY="+harness.Binary(t))
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestPythonClientFromItsWheel(t *testing.T) {
	t.Parallel()
	python := harness.Need(t, "INFERGATE_TEST_PYTHON")
	s := harness.Start(t)
	work := t.TempDir()
	source := os.DirFS(filepath.Join(harness.Root(), "clients", "python"))
	require.NoError(t, os.CopyFS(filepath.Join(work, "source"), source))

	runClient(t, s, work, nil, python, "-m", "build", "--wheel", "--no-isolation", "--outdir", "wheels", "source")
	runClient(t, s, work, nil, python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--find-links", "wheels", "--target", "site", "infergate")
	env := []string{
		"PYTHONPATH=" + filepath.Join(work, "site"),
		"INFERGATE_TEST_DATA_DIR=" + s.DataDir,
		"INFERGATE_TEST_MANUAL=" + filepath.Join(harness.Root(), "docs", "clients.md"),
	}
	runClient(t, s, work, env, python, "-m", "pytest", "--quiet", "--tb=short", "source/tests")
}

func TestJavaScriptClients(t *testing.T) {
	t.Parallel()
	node := harness.Need(t, "INFERGATE_TEST_NODE")
	dir := filepath.Join(harness.Root(), "test", "clients")
	for _, name := range []string{"audits", "apollo", "relay", "federation"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, harness.Config("federation: {rename: {StringFilter: InfergateStringFilter}}"))
			runClient(t, s, dir, nil, node, "--import", "tsx", name+".test.ts")
		})
	}
}
