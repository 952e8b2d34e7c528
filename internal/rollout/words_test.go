package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSentences(t *testing.T) {
	assert.Equal(t, "It failed. Try again.", sentences("", "It failed", "", "Try again."))
	assert.Equal(t, "It failed: ended with exit code 3", sentences("It failed.", "ended with exit code 3"))
	assert.Equal(t, "Its last lines:\nno such file\nIt was rolled back.", sentences("Its last lines:\nno such file", "It was rolled back."))
}
