package engines

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stream returns what an official client makes of a stream. It calls midway with the replica that is answering.
func (s site) stream(dialect string, midway func(replica string)) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), tool("vllm", "bin", "python"), "resume.py", s.URL, "chat", dialect)
	cmd.Stdin, cmd.Stderr = strings.NewReader(s.Key), s.t.Output()
	pipe, err := cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	output := bufio.NewReader(pipe)
	replica, err := output.ReadString('\n')
	require.NoError(s.t, err)
	midway(strings.TrimSpace(replica))
	result, _ := io.ReadAll(output)
	require.NoError(s.t, cmd.Wait())
	return string(result)
}

// survivesKills has the only replica killed in a stream of each dialect, so each waits for it to start again.
func (s site) survivesKills(revision string, args ...any) {
	s.deploy("chat", revision, args...)
	s.Must(`mutation { replaceDeploymentOptions(input: {deploymentId: "chat", options: {maxRetries: 3}}) { changed } }`)
	for i, dialect := range []string{"chat", "completions", "messages"} {
		undisturbed := s.stream(dialect, func(string) {})
		s.t.Log(undisturbed)
		assert.JSONEq(s.t, undisturbed, s.stream(dialect, func(replica string) { s.SignalReplica(replica, syscall.SIGKILL) }), dialect)
		s.usage("chat", int64(2*(i+1)))
		assert.Regexp(s.t, fmt.Sprintf(`infergate_resumptions_total\{.*\} %d\n`, i+1), s.Fetch(http.MethodGet, "/metrics", nil).Body)
	}
}

func TestAnAnswerOfLlamaCppSurvivesItsReplica(t *testing.T) {
	mainTest(t)
	serve(t, "llama").survivesKills(`model: %q`, chatGGUF())
}

// In bfloat16, reading a text and writing it round differently, which is enough to change a small model's choice.
func TestAnAnswerOfVLLMSurvivesItsReplica(t *testing.T) {
	longTest(t)
	serve(t, "vllm").survivesKills(`{model: %s, modelRuntimeConfig: {dtype: float32}}`, smolLM)
}

func TestAnAnswerOfSGLangSurvivesItsReplica(t *testing.T) {
	longTest(t)
	serve(t, "sglang").survivesKills(`{model: %s, modelRuntimeConfig: {dtype: float32, %s}}`, smolLM, sglangOnCPU)
}
