package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/batch"
	"infergate/ent/file"
	"infergate/ent/piece"
	"infergate/internal/gateway/refusal"
	"infergate/internal/share"
	"infergate/internal/store"
)

const (
	// pieceBytes is the size of each piece of an upload but the last, and stepBytes how much is written or read at once.
	pieceBytes = 64 << 10
	stepBytes  = 16 * pieceBytes
	// uploadKept is when an upload that a crash has left is removed.
	uploadKept = time.Hour
)

var errFileGone = errors.New("the file was deleted")

// beginFile makes a file that nobody sees yet.
func (s *storage) beginFile(ctx context.Context, db *ent.Client, owner share.Owner, name, purpose string, until time.Time) (*ent.File, error) {
	count, err := db.File.Query().Where(file.ProjectID(owner.Project)).Count(ctx)
	if err != nil {
		return nil, err
	}
	if count >= s.limits.Files {
		return nil, refusal.New(http.StatusBadRequest, "too_many_files", "The project has %d files, which is the limit (limits.files). Delete some.", count)
	}
	return db.File.Create().SetProjectID(owner.Project).SetMakerID(owner.Credential).SetCreatedAt(now()).
		SetName(store.Text(name)).SetPurpose(purpose).SetBytes(0).SetReady(false).SetExpiresAt(until).Save(ctx)
}

// addPieces takes the data of each piece by its number.
func addPieces(ctx context.Context, db *ent.Client, id uuid.UUID, pieces map[int][]byte) error {
	if len(pieces) == 0 {
		return nil
	}
	var rows []*ent.PieceCreate
	var size int64
	for number, data := range pieces {
		rows, size = append(rows, db.Piece.Create().SetFileID(id).SetNumber(number).SetData(data)), size+int64(len(data))
	}
	if n, err := db.File.Update().Where(file.ID(id)).AddBytes(size).Save(ctx); err != nil || n == 0 {
		return cmp.Or(err, errFileGone)
	}
	return db.Piece.CreateBulk(rows...).Exec(ctx)
}

// checkRoom refuses a project whose files are past their limit.
func (s *storage) checkRoom(ctx context.Context, db *ent.Client, project uuid.UUID) error {
	var used int64
	const sum = "SELECT CAST(COALESCE(SUM(bytes), 0) AS bigint) FROM files WHERE project_id = $1"
	if err := store.Scan(ctx, db, sum, []any{project}, func(rows store.Rows) error { return rows.Scan(&used) }); err != nil {
		return err
	}
	if used > int64(s.limits.FileBytes) {
		return refusal.New(http.StatusBadRequest, "storage_full", "The project's files would take over %s, which is the limit (limits.file-bytes). Delete some.", s.limits.FileBytes)
	}
	return nil
}

// fill gives a file its content. The error of a reader that fails is an unreadable.
func (s *storage) fill(ctx context.Context, owner share.Owner, id uuid.UUID, content io.Reader) error {
	buffer := make([]byte, stepBytes)
	for size, n := 0, stepBytes; n == stepBytes; size += n {
		var err error
		for n = 0; n < stepBytes && err == nil; {
			var more int
			more, err = content.Read(buffer[n:])
			n += more
		}
		if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF means that the form is cut short.
			return unreadable(err)
		}
		if size+n > int(mostFileBytes) {
			return refusal.New(http.StatusRequestEntityTooLarge, "file_too_large", "The file is larger than %s. Split it.", mostFileBytes)
		}
		pieces := map[int][]byte{}
		for data := range slices.Chunk(buffer[:n], pieceBytes) {
			pieces[size/pieceBytes+len(pieces)] = data
		}
		err = s.write(ctx, owner, func(db *ent.Client) error {
			if err := addPieces(ctx, db, id, pieces); err != nil {
				return err
			}
			return s.checkRoom(ctx, db, owner.Project)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyFile writes a file's content. It holds about stepBytes of it at a time, and no connection while it writes.
func (s *storage) copyFile(ctx context.Context, to io.Writer, row *ent.File) error {
	var written int64
	for next := 0; written < row.Bytes; {
		last, size := -1, 0
		const sizes = "SELECT number, length(data) FROM pieces WHERE file_id = $1 AND number >= $2 ORDER BY number LIMIT 500"
		err := store.Scan(ctx, s.Read(), sizes, []any{row.ID, next}, func(rows store.Rows) error {
			var number, length int
			err := rows.Scan(&number, &length)
			if size += length; last < 0 || size <= stepBytes {
				last = number
			}
			return err
		})
		if err != nil || last < 0 {
			return cmp.Or(err, errFileGone)
		}
		pieces, err := s.Read().Piece.Query().Where(piece.FileID(row.ID), piece.NumberGTE(next), piece.NumberLTE(last)).Order(piece.ByNumber()).All(ctx)
		for i := 0; i < len(pieces) && err == nil; i++ {
			_, err = to.Write(pieces[i].Data)
			written += int64(len(pieces[i].Data))
		}
		if next = last + 1; err != nil {
			return err
		}
	}
	return nil
}

// upload reads a file that was uploaded, whose pieces are all of one size. It is for one goroutine.
type upload struct {
	ctx context.Context
	db  *ent.Client
	id  uuid.UUID
	// last is the piece that was read last, which usually has the next line too.
	last *ent.Piece
}

// ReadAt implements io.ReaderAt.
func (u *upload) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		number, within := int((offset+int64(n))/pieceBytes), int((offset+int64(n))%pieceBytes)
		if u.last == nil || u.last.Number != number {
			if u.last, err = u.db.Piece.Query().Where(piece.FileID(u.id), piece.Number(number)).Only(u.ctx); err != nil {
				return n, fmt.Errorf("read the input file: %w", err)
			}
		}
		if within >= len(u.last.Data) {
			return n, io.EOF
		}
		n += copy(p[n:], u.last.Data[within:])
	}
	return n, nil
}

// remove deletes a file that nobody sees any more. One that a batch still needs is left for a later sweep.
func (s *storage) remove(ctx context.Context, id uuid.UUID) error {
	needed, err := s.Read().Batch.Query().Where(batch.EndedAtIsNil(), batch.Or(batch.InputID(id), batch.OutputID(id), batch.ErrorsID(id))).Exist(ctx)
	if needed || err != nil {
		return err
	}
	if err := s.DeleteInSteps(ctx, piece.Table, 100, "file_id = $1", id); err != nil {
		return err
	}
	return s.DeleteInSteps(ctx, file.Table, 2, "id = $1", id)
}

// sweep removes what has expired, and what belonged to deleted projects.
func (s *storage) sweep(ctx context.Context) error {
	const orphaned = " OR project_id NOT IN (SELECT id FROM projects)"
	if err := s.DeleteInSteps(ctx, batch.Table, 100, "ended_at < $1"+orphaned, now().Add(-keptFor)); err != nil {
		return err
	}
	if err := s.releaseFiles(ctx); err != nil {
		return err
	}
	var ids []uuid.UUID
	err := store.Scan(ctx, s.Read(), "SELECT id FROM files WHERE expires_at < $1"+orphaned, []any{now()}, func(rows store.Rows) error {
		ids = append(ids, uuid.Nil)
		return rows.Scan(&ids[len(ids)-1])
	})
	for i := 0; i < len(ids) && err == nil; i++ {
		err = s.remove(ctx, ids[i])
	}
	return err
}
