package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent/accesstoken"
	"infergate/internal/fault"
	"infergate/internal/store/query"
)

// Refs are the IDs or names that a deletion was given.
type Refs struct {
	list []string
	at   func(i int) fault.Path
}

// One refers to one row, by the field "id".
func One(ref string) Refs {
	return Refs{[]string{ref}, func(int) fault.Path { return "id" }}
}

// Many refers to rows by the field "ids".
func Many(refs []string) Refs {
	return Refs{refs, fault.Path("ids").Index}
}

// DeleteAll removes every row that is referred to, or none, and returns their IDs.
func DeleteAll[T any](ctx context.Context, deps Deps, right Right, table *query.Table[T], refs Refs, remove func(Writer, *T) error) ([]uuid.UUID, error) {
	return Write(ctx, deps, right, func(w Writer) ([]uuid.UUID, error) {
		var p fault.Problems
		var rows []*T
		ids := []uuid.UUID{}
		for i, ref := range refs.list {
			row, err := Find(ctx, w.View, table, refs.at(i), ref)
			p.Merge("", err)
			if err == nil && !slices.Contains(ids, table.ID(row)) {
				rows, ids = append(rows, row), append(ids, table.ID(row))
			}
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		for _, row := range rows {
			w.Audit(row)
			if err := remove(w, row); err != nil {
				return nil, err
			}
		}
		return ids, nil
	})
}

// tokensPerWrite keeps the lock short, however many access tokens a deployment has.
const tokensPerWrite = 500

// DeleteSomeTokens deletes access tokens of a deployment, and reports whether more may be left.
func (w Writer) DeleteSomeTokens(ctx context.Context, deployment uuid.UUID) (more bool, _ error) {
	ids, err := w.Tx.AccessToken.Query().Where(accesstoken.DeploymentID(deployment)).Limit(tokensPerWrite).IDs(ctx)
	if err == nil && len(ids) > 0 {
		_, err = w.Tx.AccessToken.Delete().Where(accesstoken.IDIn(ids...)).Exec(ctx)
	}
	if err != nil {
		return false, fmt.Errorf("delete the access tokens: %w", err)
	}
	return len(ids) == tokensPerWrite, nil
}

// DeleteTokensOf deletes all access tokens of a deployment, in as many writes as that takes.
func DeleteTokensOf(ctx context.Context, deps Deps, right Right, deployment uuid.UUID) (err error) {
	for more := true; more && err == nil; {
		more, err = Write(ctx, deps, right, func(w Writer) (bool, error) { return w.DeleteSomeTokens(ctx, deployment) })
	}
	return err
}

// ListNames lists, for an error, the first few of the things that prevent a deletion.
func ListNames(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s (and %d more)", fault.List("and", names[:most]), len(names)-most)
	}
	return fault.List("and", names)
}
