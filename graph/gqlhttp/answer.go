package gqlhttp

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"infergate/internal/fault"
	"infergate/internal/share"
)

// What an answer takes in memory, in bytes, as far as it can be told while the answer is made.
const (
	fieldMemory = 128
	errorBytes  = 1 << 10
	// textCopies is for a value itself, and for the buffer that it is written to, which grows by doubling.
	textCopies = 3
	// A request takes operationMemory, and parsedGrowth times its size once it is parsed.
	operationMemory = 8 << 10
	parsedGrowth    = 8
	memoryStep      = 32 << 10
)

// About what an operation takes in CPU time, beside its queries. It is counted once there is workStep of it.
const (
	operationWork = 200 * time.Microsecond
	fieldWork     = 2 * time.Microsecond
	byteWork      = 10 * time.Nanosecond
	workStep      = 500 * time.Microsecond
)

// requestMemory is the key under which a transport notes, in an operation's Stats, what its request takes.
const requestMemory = "requestMemory"

// errAbandoned is the error of each field that is left once an answer has passed a limit. No caller sees it.
var errAbandoned = errors.New("the answer was abandoned")

// dispatchBounded starts an operation whose responses are each bounded as an answer.
func (r *runner) dispatchBounded(ctx context.Context, op *graphql.OperationContext) (graphql.ResponseHandler, context.Context) {
	turns := r.reading
	if op.Operation.Operation == ast.Mutation {
		turns = r.mutating
	}
	var current atomic.Pointer[answer]
	inner, perObject := op.ResolverMiddleware, typenameBytes(op.Doc)
	op.ResolverMiddleware = func(ctx context.Context, next graphql.Resolver) (any, error) {
		a := current.Load()
		if a == nil { // a subscription is being set up
			return inner(ctx, next)
		}
		return a.resolve(ctx, inner, next)
	}
	next, ctx := r.Executor.DispatchOperation(ctx, op)
	return func(ctx context.Context) (response *graphql.Response) {
		a := r.newAnswer(ctx, turns)
		a.perObject = perObject
		if sent := current.Swap(a); sent != nil {
			sent.release()
		}
		defer func() {
			if err := a.finish(response); err != nil && ctx.Err() == nil {
				response = r.abandoned(ctx, op, err)
			}
		}()
		return next(share.WithBudget(ctx, a.charge))
	}, ctx
}

func (r *runner) abandoned(ctx context.Context, op *graphql.OperationContext, err error) *graphql.Response {
	response := r.failure(ctx, err)
	if op.Operation.Operation == ast.Mutation {
		response.Errors[0].Message += "; a mutation that had run by then stands"
	}
	return response
}

// answer bounds one response while it is made. Its size cannot be told from the query, as any text may be long.
type answer struct {
	runner *runner
	turns  *share.Turns
	memory share.Holding
	// release gives the memory back, which the end of the operation does too.
	release func()

	// perObject is the most that an object has in fields that resolve does not see.
	perObject int64

	turn    sync.Once
	endTurn func()
	size    atomic.Int64
	work    atomic.Int64
	problem atomic.Pointer[error]
}

func (r *runner) newAnswer(ctx context.Context, turns *share.Turns) *answer {
	owner, _ := share.OwnerOf(ctx)
	a := &answer{runner: r, turns: turns, memory: share.Holding{Pool: r.memory, Owner: owner, Step: memoryStep}}
	stop := context.AfterFunc(ctx, a.memory.Close)
	a.release = func() { stop(); a.memory.Close() }
	return a
}

// resolve runs around each field.
func (a *answer) resolve(ctx context.Context, inner graphql.FieldMiddleware, next graphql.Resolver) (any, error) {
	// The turn begins with the first field, so a subscription holds none while it waits for an event.
	a.turn.Do(func() {
		var err error
		a.endTurn, err = a.turns.Wait(ctx, a.memory.Owner)
		a.fail(err)
	})
	if a.problem.Load() != nil {
		return nil, errAbandoned
	}
	value, err := inner(ctx, next)
	field := graphql.GetFieldContext(ctx).Field
	size := int64(len(field.Alias) + len(`"":{},`))
	if err != nil {
		size += errorBytes + int64(len(err.Error()))
	} else if len(field.Selections) == 0 {
		size += sizeOf(value)
	} else if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
		size += a.perObject * int64(list.Len())
	} else {
		size += a.perObject
	}
	if limit := a.runner.options.Limits.AnswerBytes; a.size.Add(size) > int64(limit) {
		a.fail(fault.New(fault.LimitExceeded, "the answer would be larger than %s (limits.answer-bytes); ask for smaller pages, or fewer fields", limit))
	}
	if a.charge(fieldMemory+textCopies*size) != nil || a.problem.Load() != nil {
		return nil, errAbandoned
	}
	if a.work.Add(int64(fieldWork)+size*int64(byteWork)) >= int64(workStep) {
		a.runner.options.Pace.Spend(ctx, a.memory.Owner, time.Duration(a.work.Swap(0)))
	}
	return value, err
}

// charge is a share.Budget.
func (a *answer) charge(bytes int64) error {
	err := a.memory.Grow(bytes)
	a.fail(err)
	return err
}

func (a *answer) fail(err error) {
	if err != nil {
		a.problem.CompareAndSwap(nil, &err)
	}
}

// finish ends the turn, and keeps only the memory of the response, which has yet to be sent.
func (a *answer) finish(response *graphql.Response) error {
	if a.endTurn != nil {
		a.runner.options.Pace.Charge(a.memory.Owner, operationWork+time.Duration(a.work.Load()))
		a.endTurn()
	}
	if problem := a.problem.Load(); problem != nil {
		a.memory.Close()
		return *problem
	}
	if response != nil {
		a.memory.Shrink(textCopies * int64(len(response.Data)+errorBytes*len(response.Errors)))
	}
	return nil
}
