package gqlhttp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"infergate/internal/config"
	"infergate/internal/fault"
)

// respondTo returns the response to a query whose one resolver is resolve, and what was logged.
func respondTo(resolve func() error) (response gjson.Result, log string) {
	schema := gqlparser.MustLoadSchema(&ast.Source{Input: `type Query { a: Int }`})
	var logged strings.Builder
	handler := New(&graphql.ExecutableSchemaMock{
		SchemaFunc: func() *ast.Schema { return schema },
		ExecFunc: func(context.Context) graphql.ResponseHandler {
			// This is what generated code does around a resolver.
			return func(ctx context.Context) (response *graphql.Response) {
				response = &graphql.Response{Data: []byte(`{"a":null}`)}
				defer func() {
					if value := recover(); value != nil {
						graphql.AddError(ctx, graphql.GetOperationContext(ctx).Recover(ctx, value))
					}
				}()
				graphql.AddError(ctx, resolve())
				return response
			}
		},
	}, Options{
		Authenticate: func(ctx context.Context, _ string) (context.Context, error) { return ctx, nil },
		Limits:       config.DefaultLimits(),
		Log:          slog.New(slog.NewTextHandler(&logged, nil)),
	})
	request, recorder := httptest.NewRequest(http.MethodGet, "/?query={a}", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "bearer key")
	handler.ServeHTTP(recorder, request)
	return gjson.Parse(recorder.Body.String()), logged.String()
}

func TestAFaultIsShownWhole(t *testing.T) {
	response, log := respondTo(func() error {
		return fmt.Errorf("in a Go function: %w", &fault.Error{
			Code:     fault.Unacknowledged,
			Fields:   []fault.Field{{Path: "input.a", Message: "is risky"}},
			Warnings: []fault.Warning{{Code: "RISK", Message: "It is."}},
		})
	})
	assert.JSONEq(t, `[{"message": "input.a: is risky", "extensions": {"code": "UNACKNOWLEDGED_WARNINGS",
		"fields": [{"path": "input.a", "message": "is risky"}], "warnings": [{"code": "RISK", "message": "It is."}]}}]`, response.Get("errors").Raw)
	assert.Empty(t, log)
}

func TestAnyOtherFailureIsShownOnlyInTheLog(t *testing.T) {
	for _, resolve := range []func() error{
		func() error { return errors.New("SELECT secret") },
		func() error { panic("SELECT secret") },
	} {
		response, log := respondTo(resolve)
		assert.Equal(t, "INTERNAL", response.Get("errors.0.extensions.code").Str)
		assert.NotContains(t, response.Raw, "SELECT")
		_, reference, _ := strings.Cut(response.Get("errors.0.message").Str, "reference ")
		assert.Regexp(t, "reference="+reference+" .*SELECT secret", log)
	}
}

func TestAliasesReplaceOnlyTheTypesOfVariables(t *testing.T) {
	resolved := aliases{"Theirs": "Ours"}.resolve("\uFEFF# 모델\r\n" + `query($a: Theirs = {s: "é"}, $b: [[Theirs!]]) { Theirs(s: "$c: Theirs", e: Theirs, f: [$a Theirs]) }`)
	assert.Equal(t, "\uFEFF# 모델\r\n"+`query($a: Ours = {s: "é"}, $b: [[Ours!]]) { Theirs(s: "$c: Theirs", e: Theirs, f: [$a Theirs]) }`, resolved)
}
