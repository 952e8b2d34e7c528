package limits

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"

	"infergate/internal/fault"
)

// MutateOperationParameters refuses a query that would be slow to validate. Validation compares each pair of
// fragments, and each pair of fields with one name.
func (c Checker) MutateOperationParameters(_ context.Context, params *graphql.RawParams) *gqlerror.Error {
	if err := c.checkText(params.Query); err != nil {
		return gqlerror.Wrap(err)
	}
	return nil
}

// checkText leaves a query that is malformed, or has too many tokens, for the parser to refuse.
func (c Checker) checkText(query string) error {
	l, repeats := c.limits, map[string]int{}
	var fragments, braces, parentheses int
	tokens := lexer.New(&ast.Source{Input: query})
	for range l.Tokens {
		token, err := tokens.ReadToken()
		if err != nil || token.Kind == lexer.EOF {
			return nil
		}
		switch token.Kind {
		case lexer.BraceL:
			braces++
		case lexer.BraceR:
			braces--
		case lexer.ParenL:
			parentheses++
		case lexer.ParenR:
			parentheses--
		case lexer.Name:
			if braces == 0 && token.Value == "fragment" {
				fragments++
			} else if braces > 0 && parentheses == 0 {
				repeats[token.Value]++
			}
			if err := c.checkName(token.Value, repeats[token.Value], fragments); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Checker) checkName(name string, repeats, fragments int) error {
	const over = fault.LimitExceeded
	switch l := c.limits; {
	case len(name) > l.NameLength:
		return fault.New(over, "the query has a name of %d characters, and the limit is %d (limits.name-length)", len(name), l.NameLength)
	case repeats > l.Repeats:
		return fault.New(over, "the query selects %s in more than %d places (limits.repeats); split it into several", name, l.Repeats)
	case fragments > l.Fragments:
		return fault.New(over, "the query has more than %d fragments (limits.fragments); leave out those that it does not use", l.Fragments)
	}
	return nil
}
