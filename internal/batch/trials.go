package batch

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/file"
	"infergate/ent/predicate"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// Requests are those of a file, in its order. They are for one goroutine.
type Requests struct {
	// Path is the url that they all have.
	Path  string
	lines []line
	file  *upload
}

// ReadRequests checks a file for a trial. A *fault.Error says what is wrong with the file, and quotes nothing of it.
func (s *Service) ReadRequests(ctx context.Context, id uuid.UUID) (*Requests, error) {
	row, err := s.storage.Read().File.Query().Where(file.ID(id), file.Ready(true)).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "Its file has been deleted.")
	} else if err != nil {
		return nil, err
	}
	if err := s.validating.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.validating.Release(1)
	content := &upload{ctx: ctx, db: s.storage.Read(), id: id}
	in, err := readInput(io.NewSectionReader(content, 0, row.Bytes), forTrial)
	if err != nil {
		return nil, err
	}
	if len(in.problems) > 0 {
		p := in.problems[0]
		return nil, fault.New(fault.BadInput, "Its file is not in the form of a batch's input: line %d has the problem %s. Mend it, and upload it again.",
			*cmp.Or(p.Line, new(1)), p.Code)
	}
	slices.SortFunc(in.lines, func(a, b line) int { return a.number - b.number })
	return &Requests{in.endpoint, in.lines, content}, nil
}

// Len returns how many there are.
func (r *Requests) Len() int { return len(r.lines) }

// Body reads one of them.
func (r *Requests) Body(i int) ([]byte, error) {
	body := make([]byte, r.lines[i].length)
	_, err := r.file.ReadAt(body, r.lines[i].offset)
	return body, err
}

// namedFiles returns the name of a deployment for each file that a policy names.
func namedFiles(ctx context.Context, db *ent.Client, where ...predicate.Deployment) (map[uuid.UUID]string, error) {
	namesFile := func(s *sql.Selector) {
		s.Where(sqljson.HasKey(deployment.FieldStrategy, sqljson.Path("trial", "fileId")))
	}
	rows, err := db.Deployment.Query().Where(deployment.Live(true), namesFile).Where(where...).Select(deployment.FieldName, deployment.FieldStrategy).All(ctx)
	named := map[uuid.UUID]string{}
	for _, row := range rows {
		named[row.Strategy.Trial.File()] = row.Name
	}
	return named, err
}

// releaseFiles gives an expiry again to the files that no policy names any longer. It holds the write lock, under which
// a policy comes to name one.
func (s *storage) releaseFiles(ctx context.Context) error {
	kept, err := s.Read().File.Query().Where(file.ExpiresAtGTE(spec.Never)).IDs(ctx)
	if err != nil || len(kept) == 0 {
		return err
	}
	named, err := namedFiles(ctx, s.Read())
	if kept = slices.DeleteFunc(kept, func(id uuid.UUID) bool { return named[id] != "" }); err != nil || len(kept) == 0 {
		return err
	}
	return s.Write(ctx, func(tx *store.Tx) error {
		named, err := namedFiles(ctx, tx.Client)
		if err != nil {
			return err
		}
		kept = slices.DeleteFunc(kept, func(id uuid.UUID) bool { return named[id] != "" })
		return tx.File.Update().Where(file.IDIn(kept...), file.Ready(true)).SetExpiresAt(tx.Now.Add(keptFor)).Exec(ctx)
	})
}

// expiryOf returns nil for a file that does not expire.
func expiryOf(at time.Time) any {
	if !at.Before(spec.Never) {
		return nil
	}
	return at.Unix()
}
