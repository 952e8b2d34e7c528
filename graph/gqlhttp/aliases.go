package gqlhttp

import (
	"context"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
)

// aliases lets variables be declared with the names that types have in a federated graph. It maps each
// federated name to the type's name in this schema.
type aliases map[string]string

func newAliases(renamed map[string]string) aliases {
	a := aliases{}
	for own, other := range renamed {
		a[other] = own
	}
	return a
}

func (aliases) ExtensionName() string { return "TypeAliases" }

func (aliases) Validate(graphql.ExecutableSchema) error { return nil }

func (a aliases) MutateOperationParameters(_ context.Context, params *graphql.RawParams) *gqlerror.Error {
	for alias := range a {
		if strings.Contains(params.Query, alias) {
			params.Query = a.resolve(params.Query)
			break
		}
	}
	return nil
}

// resolve replaces the type in each "$name: [Type", and so leaves strings and the names of fields alone.
func (a aliases) resolve(query string) string {
	var resolved strings.Builder
	var before [3]lexer.Type
	text, copied := []rune(query), 0
	for tokens := lexer.New(&ast.Source{Input: query}); ; {
		token, err := tokens.ReadToken()
		if err != nil || token.Kind == lexer.EOF {
			return resolved.String() + string(text[copied:])
		}
		if own, ok := a[token.Value]; ok && token.Kind == lexer.Name && before == [3]lexer.Type{lexer.Dollar, lexer.Name, lexer.Colon} {
			resolved.WriteString(string(text[copied:token.Pos.Start]) + own)
			copied = token.Pos.End
		}
		if token.Kind != lexer.BracketL && token.Kind != lexer.Comment {
			before = [3]lexer.Type{before[1], before[2], token.Kind}
		}
	}
}
