package gqlhttp

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/google/uuid"
	"github.com/vektah/gqlparser/v2/ast"
)

// typenameBytes adds up the different aliases of __typename in a document. gqlgen writes that field by itself.
func typenameBytes(doc *ast.QueryDocument) (size int64) {
	seen := map[string]bool{}
	var walk func(ast.SelectionSet)
	walk = func(set ast.SelectionSet) {
		for _, selection := range set {
			switch s := selection.(type) {
			case *ast.InlineFragment:
				walk(s.SelectionSet)
			case *ast.Field:
				if s.Name == "__typename" && !seen[s.Alias] {
					seen[s.Alias], size = true, size+int64(len(s.Alias)+len(`"":"ModelDeploymentConnection",`))
				}
				walk(s.SelectionSet)
			}
		}
	}
	for _, operation := range doc.Operations {
		walk(operation.SelectionSet)
	}
	for _, fragment := range doc.Fragments {
		walk(fragment.SelectionSet)
	}
	return size
}

// sizeOf returns about how long a scalar, or a list of them, is in JSON.
func sizeOf(value any) int64 {
	switch v := value.(type) {
	case string:
		return quotedSize(v)
	case *string:
		if v != nil {
			return quotedSize(*v)
		}
	case nil, bool, int, *int, int64, float64, *float64, uuid.UUID, time.Time, *time.Time:
	default:
		if text := reflect.ValueOf(value); text.Kind() == reflect.String {
			return quotedSize(text.String())
		}
		text, _ := json.Marshal(value)
		return int64(len(text))
	}
	return 24
}

func quotedSize(text string) int64 {
	size := len(text)
	for i := range len(text) {
		if c := text[i]; c == '"' || c == '\\' || c == '\n' {
			size++
		} else if c < ' ' {
			size += len(`u0000`)
		}
	}
	return int64(size)
}
