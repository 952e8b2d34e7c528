package gqlhttp

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"infergate/graph/limits"
	"infergate/internal/fault"
)

const (
	cachedQueries = 500
	// longestCachedQuery, in bytes, bounds the cache's memory together with cachedQueries.
	longestCachedQuery = 16 << 10
	keyCheckInterval   = 500 * time.Millisecond
)

// runner runs operations for every transport, each as the caller whose key is in its context.
type runner struct {
	*executor.Executor
	options Options
}

func newRunner(schema graphql.ExecutableSchema, options Options) *runner {
	removeUnsupportedDirectives(schema.Schema())
	r := &runner{executor.New(schema), options}
	r.SetParserTokenLimit(options.Limits.Tokens)
	r.SetQueryCache(documentCache{lru.New[*ast.QueryDocument](cachedQueries)})
	r.SetErrorPresenter(r.present)
	r.SetRecoverFunc(recovered)
	r.Use(extension.Introspection{})
	r.Use(extension.AutomaticPersistedQuery{Cache: persistedQueries{lru.New[string](cachedQueries)}})
	if len(options.Renamed) > 0 {
		r.Use(newAliases(options.Renamed))
	}
	r.Use(limits.New(schema.Schema(), options.Limits))
	return r
}

// schemaMu is needed because all the executable schemas of one generated package share their ast.Schema.
var schemaMu sync.Mutex

// removeUnsupportedDirectives takes out the built-ins of gqlparser that this server or its clients cannot use.
func removeUnsupportedDirectives(schema *ast.Schema) {
	schemaMu.Lock()
	defer schemaMu.Unlock()
	// Clients that are older than this location, Python's gql among them, fail on it in introspection.
	const newLocation = ast.DirectiveLocation("DIRECTIVE_DEFINITION")
	if deprecated := schema.Directives["deprecated"]; deprecated != nil {
		if i := slices.Index(deprecated.Locations, newLocation); i >= 0 {
			deprecated.Locations = slices.Delete(deprecated.Locations, i, i+1)
		}
	}
	// A response is sent whole, so deferred fields would never arrive.
	if schema.Directives["defer"] != nil {
		delete(schema.Directives, "defer")
	}
}

type apiKeyContextKey struct{}

func withKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, apiKeyContextKey{}, key)
}

func (r *runner) authenticate(ctx context.Context) (context.Context, error) {
	key, _ := ctx.Value(apiKeyContextKey{}).(string)
	if key == "" {
		return nil, fault.New(fault.Unauthorized, `the request has no API key; send one in the header "Authorization: Bearer <key>"`)
	}
	return r.options.Authenticate(ctx, key)
}

// CreateOperationContext parses and checks an operation. Its errors are fit to be sent.
func (r *runner) CreateOperationContext(ctx context.Context, params *graphql.RawParams) (*graphql.OperationContext, gqlerror.List) {
	op, errs := r.Executor.CreateOperationContext(ctx, params)
	if len(errs) == 0 {
		return op, nil
	}
	errs = errs[:min(len(errs), maxErrors)]
	for i, err := range errs {
		errs[i] = r.presentRequestError(ctx, op, err)
	}
	return op, errs
}

// DispatchOperation starts an operation. The key is checked anew, since a WebSocket may have outlived it.
func (r *runner) DispatchOperation(ctx context.Context, op *graphql.OperationContext) (graphql.ResponseHandler, context.Context) {
	asCaller, err := r.authenticate(ctx)
	if err != nil {
		return graphql.OneShot(r.failure(ctx, err)), ctx
	}
	if op.Operation.Operation != ast.Subscription {
		return r.Executor.DispatchOperation(asCaller, op)
	}

	var sourceErr sourceError
	watched, end := context.WithCancelCause(context.WithValue(asCaller, sourceErrorKey{}, &sourceErr))
	checkKey := func() {
		if _, err := r.authenticate(watched); err != nil {
			end(err)
		}
	}
	go func() {
		ticker := time.NewTicker(keyCheckInterval)
		defer ticker.Stop()
		for {
			select {
			case <-watched.Done():
				return
			case <-ticker.C:
				checkKey()
			}
		}
	}()

	next, inner := r.Executor.DispatchOperation(watched, op)
	ended := false
	return func(context.Context) *graphql.Response {
		if ended {
			return nil
		}
		response := next(inner)
		checkKey()
		if watched.Err() != nil && ctx.Err() == nil {
			ended = true
			return r.failure(ctx, context.Cause(watched))
		}
		if response != nil {
			return response
		}
		ended = true
		end(nil)
		if err := sourceErr.Load(); err != nil && ctx.Err() == nil {
			return r.failure(ctx, *err)
		}
		return nil
	}, ctx
}

func (r *runner) failure(ctx context.Context, err error) *graphql.Response {
	return &graphql.Response{Errors: gqlerror.List{r.present(ctx, err)}}
}

// documentCache caches parsed queries. The executor adds each one after validating it and before running it.
type documentCache struct {
	graphql.Cache[*ast.QueryDocument]
}

func (d documentCache) Add(ctx context.Context, query string, doc *ast.QueryDocument) {
	limits.KeepNumbers(doc)
	if len(query) <= longestCachedQuery {
		d.Cache.Add(ctx, query, doc)
	}
}

// persistedQueries keeps queries by their hashes. A query that is too long is not kept, so its client sends it whole each time.
type persistedQueries struct {
	graphql.Cache[string]
}

func (p persistedQueries) Add(ctx context.Context, hash, query string) {
	if len(query) <= 4*longestCachedQuery {
		p.Cache.Add(ctx, hash, strings.Clone(query))
	}
}
