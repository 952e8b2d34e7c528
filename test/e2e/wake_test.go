package e2e

import (
	"context"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

// BenchmarkWake compares the time to the first token of a sleeping llama.cpp with that of one started by
// hand. Give it a binary without the race detector, in INFERGATE_TEST_BINARY.
func BenchmarkWake(b *testing.B) {
	model, flags := harness.Need(b, "INFERGATE_TEST_MODEL"), []string{"-np", "1", "-t", "1", "-c", "2048"}
	s := harness.Start(b, harness.Llama())
	id := s.Create("tiny", sleepsAfter(1), object{"initialRevision": object{"model": model, "modelRuntimeConfig": object{"extraArgs": flags}}})
	prompt := harness.Prompt{Model: "tiny", MaxTokens: 1}

	var woken, alone []time.Duration
	for b.Loop() {
		s.AwaitStatus(id, "IDLE")
		alone = append(alone, startLlamaAlone(b, prompt, append([]string{"-m", model, "--metrics"}, flags...)))
		began := time.Now()
		_, err := s.Chat(b.Context(), prompt)
		require.NoError(b, err)
		woken = append(woken, time.Since(began))
	}
	median := func(all []time.Duration) float64 { return harness.Median(all).Seconds() * 1000 }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(alone), "alone-ms")
	b.ReportMetric(median(woken), "woken-ms")
	b.ReportMetric(median(woken)-median(alone), "added-ms")
}

func startLlamaAlone(b *testing.B, prompt harness.Prompt, args []string) time.Duration {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	address := listener.Addr().(*net.TCPAddr)
	require.NoError(b, listener.Close())
	ctx, stop := context.WithTimeout(b.Context(), harness.Patience)
	llama := exec.CommandContext(ctx, filepath.Join(harness.Need(b, "INFERGATE_TEST_LLAMA"), "llama-server"),
		append(args, "--host", "127.0.0.1", "--port", strconv.Itoa(address.Port))...)
	defer func() {
		stop()
		_ = llama.Wait()
	}()

	client, began := harness.NewClient(b, "http://"+address.String(), ""), time.Now()
	require.NoError(b, llama.Start())
	for {
		if answer, err := client.Chat(ctx, prompt); err == nil && answer.Status == http.StatusOK {
			return time.Since(began)
		}
		require.NoError(b, ctx.Err())
		time.Sleep(2 * time.Millisecond)
	}
}
