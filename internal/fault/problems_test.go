package fault

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProblemsKeepEveryPathUnderTheGravestCode(t *testing.T) {
	var p Problems
	require.NoError(t, p.Err())

	p.Merge("input.projectId", New(NotFound, "there is no project %q", "x"))
	p.Merge("input", At(BadInput, Path("tags").Index(2), "is empty"))
	p.Add("input.tags[2]", "is empty")

	e, ok := errors.AsType[*Error](p.Err())
	require.True(t, ok)
	assert.Equal(t, BadInput, e.Code)
	assert.Equal(t, `input.projectId: there is no project "x"; input.tags[2]: is empty`, e.Error())
}

func TestAnInternalErrorIsNotBlamedOnTheInput(t *testing.T) {
	var p Problems
	p.Add("name", "is empty")
	p.Merge("projectId", io.ErrUnexpectedEOF)
	assert.Equal(t, Internal, CodeOf(p.Err()))
}

func TestList(t *testing.T) {
	assert.Equal(t, `"a"`, List("or", []string{"a"}))
	assert.Equal(t, `"a", "b" or "c"`, List("or", []string{"a", "b", "c"}))
}
