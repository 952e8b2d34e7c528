package engines

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"infergate/test/harness"
)

const benchTokens = 8

// benchPrompt has 8 words, and shares no beginning with another.
func benchPrompt() string {
	words := strings.Fields("red green blue stone river cloud bread tiger glass paper music winter garden silver candle window")
	rand.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	return strings.Join(words[:8], " ") + ". Go on."
}

func benchRequest(int) object {
	return object{"model": "chat", "messages": []object{{"role": "user", "content": benchPrompt()}}, "max_tokens": benchTokens, "ignore_eos": true}
}

// loopRate returns the lines a second of a loop that keeps so many requests open.
func loopRate(b *testing.B, s *harness.Server, width, lines int) float64 {
	var loop errgroup.Group
	loop.SetLimit(width)
	began := time.Now()
	for i := range lines {
		loop.Go(func() error {
			assert.EqualValues(b, benchTokens, s.Fetch("POST", chatPath, benchRequest(i)).Get("usage.completion_tokens").Int())
			return nil
		})
	}
	require.NoError(b, loop.Wait())
	return float64(lines) / time.Since(began).Seconds()
}

// liveP95 sends streams at the same random times in each call, and returns the p95 of their times to the first token, in ms.
func liveP95(b *testing.B, s *harness.Server, rate float64) float64 {
	times, random := make([]float64, 100), rand.New(rand.NewPCG(1, 1))
	var callers sync.WaitGroup
	for i := range times {
		time.Sleep(time.Duration(random.ExpFloat64() / rate * float64(time.Second)))
		callers.Go(func() {
			began := time.Now()
			stream, err := s.OpenChat(b.Context(), harness.Prompt{Model: "chat", Text: benchPrompt(), MaxTokens: benchTokens})
			times[i] = time.Since(began).Seconds() * 1000
			assert.NoError(b, errors.Join(err, stream.Finish()))
		})
	}
	callers.Wait()
	slices.Sort(times)
	b.Logf("live requests: median %.0f ms", harness.Median(times))
	return times[len(times)*95/100]
}

// BenchmarkBatch runs SmolLM2 on llama.cpp with 4 places, and no maxConcurrency.
func BenchmarkBatch(b *testing.B) {
	harness.Need(b, "INFERGATE_TEST_ENGINES")
	s := harness.Start(b, harness.Env(fmt.Sprintf("PATH=%s:%s", tool("llama", "bin"), os.Getenv("PATH"))))
	model := quantised(b, chatGGUF())
	s.Deploy("chat", object{"initialRevision": object{"model": model, "modelRuntimeConfig": object{"extraArgs": []string{"-np", "4", "-c", "2048"}}}})
	best := 0.0
	for _, width := range []int{1, 2, 4, 8} {
		rate := loopRate(b, s, width, 64)
		b.Logf("a loop of %d: %.2f lines a second", width, rate)
		best = max(best, rate)
	}
	const lines = 400
	began := time.Now()
	batch := s.AwaitBatch(s.StartBatch(harness.BatchFile(lines, benchRequest)), "completed")
	alone := lines / time.Since(began).Seconds()
	require.EqualValues(b, lines*benchTokens, batch.Get("usage.output_tokens").Int())

	// The server is to forget how the loop's requests fared, which it took for live ones.
	s.Restart()
	usual := liveP95(b, s, best/4)
	id := s.StartBatch(harness.BatchFile(5*lines, benchRequest))
	done := func() float64 { return s.AwaitLines(id, 1).Get("request_counts.completed").Float() }
	before, began := done(), time.Now()
	beside := liveP95(b, s, best/4)
	kept := (done() - before) / time.Since(began).Seconds()

	b.Logf("batch %.2f lines a second alone, and %.2f beside live requests, whose p95 is %.0f ms alone and %.0f ms beside it", alone, kept, usual, beside)
	harness.Report(b, alone/best, "of-best-loop")
	harness.Report(b, beside/usual, "times-live-p95")
	harness.Report(b, kept/alone, "throughput-kept")
}
