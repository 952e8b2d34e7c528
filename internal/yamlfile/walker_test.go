package yamlfile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/fault"
	"infergate/internal/yamlfile"
)

func TestEntriesFollowMergeKeys(t *testing.T) {
	for text, want := range map[string]string{
		"{<<: {a: 1, b: 1}, a: 2}":       "a=2 b=1 ",
		"{<<: [{a: 1}, {a: 2, b: 2}]}":   "a=1 b=2 ",
		"{<<: {<<: {a: 1, b: 1}, a: 2}}": "a=2 b=1 ",
		`{"<<": 1}`:                      "<<=1 ",
		"{a: &key b, *key : 1}":          "a=b b=1 ",
		"a: 1\na: 2":                     "a=1 a=2 (repeats line 1) ",
		"{<<: 1}":                        `line 1: "<<" must merge an object`,
		"&a {<<: [*a, *a]}":              "line 1: the file has too much in it, counting what its aliases repeat",
	} {
		documents, err := yamlfile.Documents([]byte(text))
		require.NoError(t, err, text)
		walker, got := yamlfile.Walker{MaxSize: 1 << 16, Problems: &fault.Problems{}}, ""
		for _, entry := range walker.Entries(documents[0].Content[0]) {
			got += entry.Key + "=" + entry.Value.Value + " "
			if entry.Repeats > 0 {
				got += fmt.Sprintf("(repeats line %d) ", entry.Repeats)
			}
		}
		if err := walker.Problems.Err(); err != nil {
			got += err.Error()
		}
		assert.Equal(t, want, got, text)
	}
}
