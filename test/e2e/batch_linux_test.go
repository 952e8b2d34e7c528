package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

func TestTheLargestBatchSurvivesThreeKillsInLittleMemory(t *testing.T) {
	t.Parallel()
	const lines = 50_000
	padding := strings.Repeat(" word", 770)
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("postgres=", shared), func(t *testing.T) {
			var instances []*harness.Server
			if shared {
				first := startInstance(t, harness.Postgres(), harness.WithoutRaceDetector())
				instances = append(instances, first, first.Peer(harness.WithoutRaceDetector()))
			} else {
				instances = append(instances, harness.Start(t, harness.WithoutRaceDetector()))
			}
			s := instances[0]
			addEchoModel(t, s)
			file := harness.BatchFile(lines, func(i int) object { return chatRequest("chat", fmt.Sprint(i, padding)) })
			require.Greater(t, len(file), 199_000_000)
			idle, peak := peakMemory(t, s.PID()), 0.0

			id := s.StartBatch(file)
			for kill := range int64(3) {
				s.AwaitLines(id, (kill+1)*lines/5)
				leader := s
				if last := instances[len(instances)-1]; metricSum(last.Client, "infergate_leader") == 1 {
					leader = last
				}
				peak = max(peak, peakMemory(t, leader.PID()))
				leader.Kill()
				leader.Restart()
			}
			s.AwaitLines(id, 4*lines/5)
			batch := s.AwaitBatch(id, "completed")
			results := s.BatchResults(batch)
			require.Len(t, results, lines)
			for customID, result := range results {
				require.Equal(t, customID, result.Get(echoed).Str)
			}
			assert.JSONEq(t, `[50000, 500000]`, batch.Get("[request_counts.completed,usage.total_tokens]").Raw)
			assert.Len(t, s.Fetch("GET", "/v1/files/"+batch.Get("input_file_id").Str+"/content", nil).Body, len(file))
			grown := (max(peak, peakMemory(t, s.PID())) - idle) / 1e6
			t.Logf("the server's memory grew by %.0f MB", grown)
			assert.Less(t, grown, 100.0)
		})
	}
}
