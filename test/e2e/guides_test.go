package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

var (
	// guideStep finds a block of commands, with the paragraph before it, and what the guide shows of its output.
	guideStep   = regexp.MustCompile("((?:.+\n)+)\n```sh\n([^`]+)```\n(?:\n```text\n([^`]+)\n```\n)?")
	guideConfig = regexp.MustCompile("```yaml\n([^`]+)```")
)

func TestTheGuidesRunAsWritten(t *testing.T) {
	t.Parallel()
	harness.Need(t, "INFERGATE_TEST_ALL") // for jq
	pages, err := filepath.Glob(filepath.Join(harness.Root(), "docs/guides/*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			require.NoError(t, err)
			followGuide(t, string(text))
		})
	}
}

// followGuide runs all steps in one shell, as a reader would. One may fail only if the guide says that it exits with a code.
func followGuide(t *testing.T, text string) {
	const failed, ended = "<a command failed>", "<the step ended>"
	var options []harness.Option
	if config := guideConfig.FindStringSubmatch(text); config != nil {
		options = append(options, harness.Config(config[1]))
	}
	term, steps := terminalAt(t, harness.Start(t, options...)), guideStep.FindAllStringSubmatch(text, -1)
	require.Len(t, steps, strings.Count(text, "```sh"), "a step would be skipped")
	script := `infergate() { "$0" "$@"; }; set -o pipefail; trap 'echo "` + failed + `"' ERR` + "\n"
	for _, step := range steps {
		script += step[2] + `echo "` + ended + `"` + "\n"
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script, harness.Binary(t))
	shell.Env, shell.Dir = term.command().Env, term.dir
	output, err := shell.CombinedOutput()
	require.NoError(t, err, string(output))
	for i, printed := range strings.Split(string(output), ended)[:len(steps)] {
		assert.Equal(t, strings.Contains(steps[i][1], "exits with"), strings.Contains(printed, failed), "%s\n%s", steps[i][2], printed)
		assert.Contains(t, printed, steps[i][3], steps[i][2])
	}
}
