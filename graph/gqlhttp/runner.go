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
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/share"
)

const (
	cachedQueries = 500
	// longestCachedQuery, in bytes, bounds the cache's memory together with cachedQueries.
	longestCachedQuery = 16 << 10
)

// runner runs operations for every transport, each as the caller whose key is in its context.
type runner struct {
	*executor.Executor
	options Options
	// memory is for requests and answers.
	memory, subscriptions *share.Pool
	// Mutations have turns of their own, since they may wait long for the write lock or a platform.
	reading, mutating *share.Turns
	keys              keyWatch
}

func newRunner(schema graphql.ExecutableSchema, options Options) *runner {
	removeUnsupportedDirectives(schema.Schema())
	l := options.Limits
	r := &runner{
		Executor: executor.New(schema), options: options,
		memory: config.Pool(l, "api-buffer-bytes", l.APIBufferBytes), subscriptions: config.Pool(l, "subscriptions", l.Subscriptions),
		keys:    keyWatch{byKey: map[string]*watchedKey{}},
		reading: l.Turns(l.RunningOperations), mutating: l.Turns(l.RunningOperations),
	}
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
	owner, _ := share.OwnerOf(ctx)
	endTurn, err := r.reading.Wait(ctx, owner)
	if err != nil {
		return &graphql.OperationContext{}, r.failure(ctx, err).Errors
	}
	defer endTurn()
	r.options.Pace.Spend(ctx, owner, operationWork)
	began := time.Now()
	op, errs := r.Executor.CreateOperationContext(ctx, params)
	r.options.Pace.Charge(owner, time.Since(began))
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
	owner, _ := share.OwnerOf(asCaller)
	// The request stays in memory for as long as the operation lasts.
	request := &share.Holding{Pool: r.memory, Owner: owner}
	size, _ := op.Stats.GetExtension(requestMemory).(int64)
	if err := request.Grow(operationMemory + max(size, parsedGrowth*int64(len(op.RawQuery)))); err != nil {
		return graphql.OneShot(r.failure(ctx, err)), ctx
	}
	context.AfterFunc(ctx, request.Close)
	if op.Operation.Operation != ast.Subscription {
		return r.dispatchBounded(asCaller, op)
	}
	if err := r.subscriptions.Take(owner, 1); err != nil {
		return graphql.OneShot(r.failure(ctx, err)), ctx
	}
	context.AfterFunc(ctx, func() { r.subscriptions.Give(owner, 1) })
	return r.subscribe(ctx, asCaller, op), ctx
}

// subscribe starts a subscription that ends with its caller's key.
func (r *runner) subscribe(ctx, asCaller context.Context, op *graphql.OperationContext) graphql.ResponseHandler {
	var sourceErr sourceError
	watched, end := context.WithCancelCause(context.WithValue(asCaller, sourceErrorKey{}, &sourceErr))
	context.AfterFunc(watched, r.watchKey(watched, end))

	next, inner := r.dispatchBounded(watched, op)
	ended := false
	return func(context.Context) *graphql.Response {
		if ended {
			return nil
		}
		response := next(inner)
		if _, err := r.authenticate(watched); err != nil { // no event may leave after the key has ended
			end(err)
		}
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
	}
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
