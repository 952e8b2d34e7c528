package query

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
)

// FuzzFilter holds that a caller's text stays text: a filter that compiles is SQL that runs, that it and its
// negation divide the caller's rows, and that neither finds a row of another project.
func FuzzFilter(f *testing.F) {
	s := storetest.Open(f, storetest.SQLite(f))
	names := []string{"chat", "Straße", "100%_'?", `a\b`}
	require.NoError(f, s.Write(f.Context(), func(tx *store.Tx) error {
		other := tx.Project.Create().SetName("other").SetDomainName("d").SetCreatedAt(tx.Now).SaveX(f.Context())
		for _, name := range names {
			storetest.Deployment(tx, s.DefaultProject(), name).SetTags([]string{name}).ExecX(f.Context())
			storetest.Deployment(tx, other.ID, name).ExecX(f.Context())
		}
		return nil
	}))
	f.Add(`{"name": {"iContains": "SS"}, "OR": [{"tags": {"in": ["a", "?"]}}, {"NOT": [{"name": {"startsWith": "100%_"}}]}]}`)
	f.Add(`{"AND": [{"status": {"in": ["READY"]}}, {"name": {"endsWith": "') OR 1=1 --"}}], "openToPublic": false}`)
	f.Fuzz(func(t *testing.T, text string) {
		var filter Filter
		// The API refuses NUL, and bounds a filter's size.
		if len(text) > 1000 || strings.Contains(text, `\u0000`) || json.Unmarshal([]byte(text), &filter) != nil {
			return
		}
		var found []*ent.Deployment
		for _, filter := range []Filter{filter, {"NOT": []any{filter}}} {
			list, err := Deployments.List(t.Context(), NewView(s, Scope{Role: spec.Viewer, Projects: []uuid.UUID{s.DefaultProject()}}), Args{Filter: filter})
			if err != nil {
				return
			}
			pages, err := list.Pages(t.Context())
			require.NoError(t, err)
			found = append(found, pages[uuid.Nil].Rows...)
		}
		for _, row := range found {
			require.Equal(t, s.DefaultProject(), row.ProjectID)
		}
		require.Contains(t, []int{len(names), 2 * len(names)}, len(found), "a filter with no condition is left out, negated or not")
	})
}
