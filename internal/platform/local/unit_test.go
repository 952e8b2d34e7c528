package local

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"infergate/internal/config"
	"infergate/internal/platform"
)

func TestExpand(t *testing.T) {
	env := environment{declared: map[string]string{"A": "a", "REF": "$(A)", "EMPTY": ""}}
	for text, want := range map[string]string{
		"$(A)-$(A)": "a-a",
		"$(REF)":    "$(A)",
		"$(EMPTY)":  "",
		"$(NONE)":   "$(NONE)",
		"$$(A)":     "$(A)",
		"$$$(A)":    "$a",
		"$$$$":      "$$",
		"$A ${A} $": "$A ${A} $",
		"$(A":       "$(A",
		"$($$":      "$($",
		"$()":       "$()",
		"$(x$(A))":  "$(x$(A))",
	} {
		assert.Equal(t, want, env.expand(text), text)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("$()A모"))).Draw(t, "text")
		assert.Equal(t, text, env.expand(strings.ReplaceAll(text, "$", "$$")))
	})
}

func TestTailOfALog(t *testing.T) {
	long := strings.Repeat("x", 40_000)
	lines := []string{"one\n", "\n", long + "\n", " two words\n", long + "\n", "last\n"}
	for _, segmentSize := range []int64{1 << 20, 50_000} {
		r := run(t.TempDir())
		writeLog(r, strings.NewReader(strings.TrimSpace(strings.Join(lines, ""))), segmentSize)
		for tail := range len(lines) + 2 {
			got, err := io.ReadAll(readLog(t.Context(), r, platform.LogOptions{Tail: tail}))
			require.NoError(t, err)
			assert.Equal(t, strings.Join(lines[max(0, len(lines)-tail):], ""), string(got), "tail %d", tail)
		}
		got, err := io.ReadAll(readLog(t.Context(), r, platform.LogOptions{Tail: 1, Timestamps: true}))
		require.NoError(t, err)
		stamp, line, _ := strings.Cut(string(got), " ")
		assert.Equal(t, "last\n", line)
		_, err = time.Parse(time.RFC3339, stamp)
		assert.NoError(t, err)
	}
}

func TestFamilySparesAProcessThatReusesItsNumber(t *testing.T) {
	f := processTree{leader: process{PID: 10, Start: 100}}
	assert.Empty(t, f.members([]processEntry{
		{process: process{PID: 10, Start: 500}, parent: 1, group: 10},
		{process: process{PID: 11, Start: 501}, parent: 10, group: 10},
	}))
	assert.Empty(t, new(processTree).members([]processEntry{{process: process{PID: 2, Start: 1}}}), "no leader, no family")
}

func TestGroupDevices(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "2, GPU-ab,-1,3")
	devices, err := groupDevices(config.Group{})
	require.NoError(t, err)
	assert.Equal(t, []string{"2", "GPU-ab"}, devices["cuda.device"])

	_, err = groupDevices(config.Group{Devices: map[string][]string{"gpu": {"0"}}})
	require.ErrorContains(t, err, "cuda.device")
	_, err = groupDevices(config.Group{Devices: map[string][]string{"cuda.device": {"0", "1", "0"}}})
	require.ErrorContains(t, err, "twice")
}
