package engines

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

var harmlessTrials = flag.Int("harmless-trials", 1, "how many revisions with a harmless change are tried at each temperature")

// trialPrompts are 50: each of five tasks on each of ten subjects. Some have one answer, and some many.
func trialPrompts() (prompts []string) {
	for _, task := range []string{"What is %s?", "Write one sentence about %s.", "Write a short poem about %s.", "List three facts about %s.", "Why does %s matter?"} {
		for subject := range strings.SplitSeq("the moon,bread,a volcano,chess,the internet,rain,a violin,honey,gravity,a library", ",") {
			prompts = append(prompts, fmt.Sprintf(task, subject))
		}
	}
	return prompts
}

// onTrial deploys the model on llama.cpp, with a policy that has every default but its file.
func onTrial(t *testing.T, temperature float64) (s site, try func(revision string, args ...any) gjson.Result) {
	s, prompts := serve(t, "llama", "OPENBLAS_NUM_THREADS=1"), trialPrompts()
	// With one thread each, the two revisions share two cores without spinning against each other.
	id := s.deploy("chat", `{model: %q, modelRuntimeConfig: {maxModelLen: 512, inferenceRuntimeConfig: {parallel: 4, threads: 1}}}`, quantised(t, chatGGUF()))
	s.SetPolicy(id, s.TrialOnFile(harness.BatchFile(len(prompts), func(i int) object {
		return chat("chat", object{"messages": []object{{"role": "user", "content": prompts[i]}}, "temperature": temperature, "max_tokens": 16})
	})))
	return s, func(revision string, args ...any) gjson.Result {
		input := object{"deploymentId": id, "baseRevisionId": "1", "revision": parseYAML(t, revision, args...), "options": object{"autoActivate": true}}
		s.Must(`mutation($input: AddRevisionInput!) { addRevision(input: $input) { revision { id } } }`, object{"input": input})
		rollout := s.AwaitVerdict(id)
		t.Logf("temperature %g, %s: %s, agreement %.2f. %s", temperature, fmt.Sprintf(revision, args...),
			rollout.Get("trial.verdict"), rollout.Get("trial.agreement").Num, rollout.Get("trial.message"))
		s.AwaitStatus(id, "READY")
		return rollout.Get("trial")
	}
}

// askEverySecond sends live requests until stop is called. Each has to be answered.
func askEverySecond(s site) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var caller sync.WaitGroup
	caller.Go(func() {
		for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
			_, err := s.Chat(s.t.Context(), harness.Prompt{Model: "chat", MaxTokens: 1})
			assert.NoError(s.t, err)
		}
	})
	return func() { cancel(); caller.Wait() }
}

// failsItsTrial also checks that no live request reached the revision.
func failsItsTrial(s site, trial gjson.Result, says string) {
	assert.Equal(s.t, "FAILED", trial.Get("verdict").Str)
	assert.Regexp(s.t, says, trial.Get("message").Str)
	d := s.Deployment("chat", "rollout { phase toFigures { requests } fromFigures { requests } }").Get("rollout")
	assert.Equal(s.t, `["ROLLED_BACK",0]`, d.Get("[phase,toFigures.requests]").Raw)
	assert.Positive(s.t, d.Get("fromFigures.requests").Int())
}

func TestATrialFailsRevisionsThatAreHealthyAndWrong(t *testing.T) {
	longTest(t)
	// This template loses the question, so the answers are fluent and beside the point.
	template := filepath.Join(t.TempDir(), "template.jinja")
	require.NoError(t, os.WriteFile(template, []byte("{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.text }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"), 0o600))
	// Sampling hides light damage, as the manual says.
	for temperature, weights := range map[float64]string{0: "damaged.gguf", 0.8: "ruined.gguf"} {
		t.Run(fmt.Sprint(temperature), func(t *testing.T) {
			damaged := quantised(t, fixture(t, weights))
			s, try := onTrial(t, temperature)
			defer askEverySecond(s)()
			failsItsTrial(s, try(`{modelRuntimeConfig: {extraArgs: [--chat-template-file, %q]}}`, template), "minAgreement")
			// llama.cpp also refuses some of the text that ruined weights give, and that may end the trial first.
			garbled := try(`{model: %q}`, damaged)
			failsItsTrial(s, garbled, "minAgreement|maxErrorRate")
			assert.Less(t, garbled.Get("agreement").Num, 0.8)
			failsItsTrial(s, try(`{model: %q}`, chatGGUF()), "time for each further token")
		})
	}
}

func TestATrialPassesAHarmlessChange(t *testing.T) {
	longTest(t)
	for _, temperature := range []float64{0, 0.8} {
		t.Run(fmt.Sprint(temperature), func(t *testing.T) {
			_, try := onTrial(t, temperature)
			for n := range *harmlessTrials {
				assert.Equal(t, "PASSED", try(`{modelRuntimeConfig: {inferenceRuntimeConfig: {ubatch-size: %d}}}`, 64+n).Get("verdict").Str)
			}
		})
	}
}
