package query

import (
	"encoding/base64"
	"testing"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// FuzzCursor holds that any cursor is either refused as bad input, or one that the database takes.
func FuzzCursor(f *testing.F) {
	s, err := store.Open(f.Context(), store.Options{Dir: f.TempDir(), EncryptionKey: "a key for tests"})
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, s.Close()) })
	orders := []Order{{"TAG", Ascending}, {"CREATED_AT", Descending}, {"NAME", Ascending}}
	order, err := Deployments.ordering(orders)
	require.NoError(f, err)

	valid, err := base64.RawURLEncoding.DecodeString(order.cursor(&ent.Deployment{ID: uuid.New(), Name: "모델 ?", CreatedAt: time.Now()}))
	require.NoError(f, err)
	f.Add(valid, true)
	f.Add([]byte("not base64!"), false)
	const id = `"6ba7b810-9dad-11d1-80b4-00c04fd430c8"`
	for _, keys := range []string{
		``, `null,null,null,null`, `1,2,3,4`, `"\u0000","2026-01-01T00:00:00Z","n",` + id, `"t","0000-01-01T00:00:00Z","n",` + id,
		`"t","9999-12-31T23:59:59-23:00","n",` + id, `"\ud800","2026-01-01T00:00:00Z","'); --",` + id, `"t","2026-01-01T00:00:00Z","n","no ID"`,
	} {
		f.Add([]byte(`{"o":"`+order.signature()+`","k":[`+keys+`]}`), true)
	}

	f.Fuzz(func(t *testing.T, content []byte, encode bool) {
		cursor := string(content)
		if encode {
			cursor = base64.RawURLEncoding.EncodeToString(content)
		}
		list, err := Deployments.List(t.Context(), NewView(s, Scope{Role: spec.Admin}), Args{Order: orders, Paging: Paging{After: &cursor}})
		if err != nil {
			require.Equal(t, fault.BadInput, fault.CodeOf(err))
			require.NotEqual(t, valid, content)
			return
		}
		_, err = list.Pages(t.Context())
		require.NoError(t, err)
		for _, arg := range list.afterCursor.args {
			if at, ok := arg.(time.Time); ok {
				require.True(t, at.UTC().Year() >= 1 && at.UTC().Year() <= 9999, "PostgreSQL would refuse %v", at)
			} else if text, ok := arg.(string); ok {
				require.NotContains(t, text, "\x00")
			}
		}
	})
}

func TestFoldingIsIdempotent(t *testing.T) {
	// PostgreSQL is told only of letters that fold to part of a needle, which holds only if a folded letter stays as it is.
	for _, letter := range foldedLetters() {
		require.Equal(t, letter.to, store.Fold(letter.to), "%+q", letter.from)
	}
}

func TestEveryCaseOfALetterFoldsAlike(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		if other := unicode.SimpleFold(r); other != r {
			require.Equal(t, store.Fold(string(r)), store.Fold(string(other)), "%U", r)
		}
	}
	require.Equal(t, "strasse σοφοσ", store.Fold("Straße ΣΟΦΟς"))
}
