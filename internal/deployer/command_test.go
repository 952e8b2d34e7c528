package deployer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/spec"
)

const awkward = `a  b $(PORT) $$ $$(PORT) ${HOME} 'q' "d" \n %s ; * 모델 $`

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// start runs a container's command as the kubelet would, with the given variables set first.
func start(t *testing.T, c corev1.Container, env map[string]string) (output string, err error) {
	t.Helper()
	expand := func(s string) string {
		return reference.ReplaceAllStringFunc(s, func(match string) string {
			if match == "$$" {
				return "$"
			}
			if v, ok := env[match[2:len(match)-1]]; ok {
				return v
			}
			return match
		})
	}
	for _, v := range c.Env {
		env[v.Name] = expand(v.Value)
	}
	var words []string
	for _, word := range append(c.Command, c.Args...) {
		words = append(words, expand(word))
	}
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
	for name, v := range env {
		cmd.Env = append(cmd.Env, name+"="+v)
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func runService(t *testing.T, runtime spec.Runtime, s spec.Service) (string, error) {
	t.Helper()
	r := spec.Revision{Model: new("/" + awkward), Runtime: runtime, Definition: spec.Definition{Models: []spec.ModelConfig{{Service: s}}}}
	return start(t, mainOf(mustBuild(t, input(laptop, r))), map[string]string{"PORT": "81"})
}

func TestWhatACallerTypedArrivesByteForByte(t *testing.T) {
	runtime := spec.Runtime{
		Flags:     spec.Object{"flag": awkward},
		ExtraArgs: []string{awkward, "", "{port}"},
		Environ:   spec.Environ{Entries: []spec.Variable{{Name: "A", Value: new(awkward)}}},
	}
	s := spec.Service{StartCommand: []string{"sh", "-c", `printf '%s|' "$A" "$MODEL_PATH" "$@"`, "sh", awkward, "{model_path}", "${port}"}}
	want := strings.Join([]string{awkward, "/" + awkward, awkward, "/" + awkward, "$81", "--flag", awkward, awkward, "", "{port}", ""}, "|")
	for _, actions := range [][]spec.PreStartAction{nil, {{Action: "mkdir", Args: spec.Object{"path": "x"}}}} {
		s.PreStartActions = actions
		got, err := runService(t, runtime, s)
		require.NoError(t, err, got)
		assert.Equal(t, want, got)
	}
}

func TestEachLineRunsIfTheOneBeforeSucceeded(t *testing.T) {
	got, err := runService(t, spec.Runtime{}, spec.Service{Commands: []string{
		"port=own # a comment", "# only a comment", `printf '%s|' "{model_path}" {port} ${port} $(echo sub)`, "(exit 7) && echo no", "echo never",
	}})
	assert.EqualError(t, err, "exit status 7")
	assert.Equal(t, "/"+awkward+"|81|own|sub|", got)
}

func TestPreStartActions(t *testing.T) {
	dir := filepath.Join(t.TempDir(), awkward)
	file := filepath.Join(dir, "file")
	s := spec.Service{
		StartCommand: []string{"sh", "-c", `cat "$TEMPFILE"`},
		PreStartActions: []spec.PreStartAction{
			{Action: "mkdir", Args: spec.Object{"path": dir}},
			{Action: "write_file", Args: spec.Object{"filename": file, "body": []any{awkward, "two\n"}}},
			{Action: "write_file", Args: spec.Object{"filename": file, "body": []any{"three"}, "append": true, "mode": "750"}},
			{Action: "write_tempfile", Args: spec.Object{"body": []any{"temporary"}}},
			{Action: "log", Args: spec.Object{"message": awkward}},
			{Action: "run_command", Args: spec.Object{"command": []any{"printf", `%s %s\n`, "{port}", "{model_path}"}}},
			{Action: "run_command", Args: spec.Object{"command": []any{"echo", "quiet"}, "echo": false}},
		},
	}
	got, err := runService(t, spec.Runtime{}, s)
	require.NoError(t, err, got)
	assert.Equal(t, awkward+"\n81 /"+awkward+"\ntemporary\n", got)
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, awkward+"\ntwo\nthree\n", string(written))
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o750), info.Mode())

	s.PreStartActions = []spec.PreStartAction{{Action: "run_command", Args: spec.Object{"command": []any{"sh", "-c", "exit 9"}}}}
	got, err = runService(t, spec.Runtime{}, s)
	assert.EqualError(t, err, "exit status 9")
	assert.Equal(t, "pre-start action 1 (run_command) failed\n", got)
}

func TestADataParallelWorkerComputesItsRank(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "vllm"), []byte("#!/bin/sh\necho \"$@\"\n"), 0o755))
	built := build(t, cluster, `{model: org/m, `+gpus("4")+`, modelRuntimeConfig: {dataParallelSize: 12, dataParallelSizeLocal: 4}}`)
	require.Equal(t, 3, built.ClusterSize)
	worker := built.Templates[0].Worker.Spec.Containers[0]
	assert.Nil(t, worker.ReadinessProbe)
	got, err := start(t, worker, map[string]string{"PATH": bin, "LWS_WORKER_INDEX": "2", "LWS_LEADER_ADDRESS": "leader"})
	require.NoError(t, err, got)
	assert.Contains(t, got, "--headless --data-parallel-address leader")
	assert.Contains(t, got, "--data-parallel-start-rank 8\n")
}
