package batch

import (
	"context"
	"io"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"
	"time"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/file"
	"infergate/internal/gateway/refusal"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	inputPurpose, outputPurpose = spec.InputPurpose, "batch_output"
	mostNameBytes               = 512
	// byteWork is about the CPU time that a byte takes on its way to or from the database.
	byteWork = 5 * time.Nanosecond
	// downloadStall is how long a client may take to read one piece.
	downloadStall = time.Minute
)

// expiry is OpenAI's expires_after.
type expiry struct {
	Anchor  string `json:"anchor"`
	Seconds int    `json:"seconds"`
}

func (e *expiry) lasts(field string) (time.Duration, error) {
	if e == nil {
		return keptFor, nil
	}
	if e.Anchor != "created_at" || e.Seconds < 3600 || e.Seconds > int(keptFor.Seconds()) {
		return 0, invalid("%s must have the anchor created_at, and 3600 to %.0f seconds.", field, keptFor.Seconds())
	}
	return time.Duration(e.Seconds) * time.Second, nil
}

// form is an upload, as far as it has been read. Its fields may come before or after its file.
type form struct {
	row     *ent.File
	purpose string
	expiry  *expiry
}

func (c *call) checkDisk() error {
	if c.deps.DiskFull() {
		return refusal.Temporary("storage_unavailable", "The server's disk is full. Have its operator free some.")
	}
	return nil
}

func (c *call) createFile(ctx context.Context) (_ any, err error) {
	if err := c.checkDisk(); err != nil {
		return nil, err
	}
	parts, err := c.r.MultipartReader()
	if err != nil {
		return nil, invalid("The body must be a multipart form, with the fields file and purpose.")
	}
	memory := c.deps.Gateway.Reserve(c.credential.Owner(nil))
	defer memory.Release()
	var f form
	defer func() {
		if err != nil && f.row != nil {
			_ = c.storage.remove(context.WithoutCancel(ctx), f.row.ID) // or else a sweep does
		}
	}()
	for err = memory.Grow(2 * stepBytes); err == nil; {
		var part *multipart.Part
		if part, err = parts.NextPart(); err == io.EOF { //nolint:errorlint // A wrapped EOF means that the form is cut short.
			return c.endUpload(ctx, f)
		} else if err != nil {
			return nil, unreadable(err)
		}
		err = c.readPart(ctx, &f, part)
	}
	return nil, err
}

func (c *call) readPart(ctx context.Context, f *form, part *multipart.Part) error {
	name := part.FormName()
	if name == "file" && f.row == nil {
		return c.storePart(ctx, f, part)
	}
	data, err := io.ReadAll(io.LimitReader(part, mostNameBytes))
	if err != nil {
		return unreadable(err)
	}
	if strings.HasPrefix(name, "expires_after") && f.expiry == nil {
		f.expiry = &expiry{}
	}
	switch value := strings.TrimSpace(string(data)); name {
	case "purpose":
		if f.purpose = value; value != inputPurpose {
			return invalid("purpose is %q, but must be batch: files serve nothing else here.", refusal.Clip(value))
		}
	case "expires_after[anchor]":
		f.expiry.Anchor = value
	case "expires_after[seconds]":
		f.expiry.Seconds, _ = strconv.Atoi(value)
	default:
		return invalid("The form has the field %q. It takes one file, purpose, expires_after[anchor] and expires_after[seconds].", refusal.Clip(name))
	}
	return nil
}

func (c *call) storePart(ctx context.Context, f *form, part *multipart.Part) error {
	owner, err := c.owner()
	if err != nil {
		return err
	}
	if len(part.FileName()) > mostNameBytes {
		return invalid("The file's name has over %d bytes. Give it a shorter one.", mostNameBytes)
	}
	err = c.storage.write(ctx, owner, func(db *ent.Client) (err error) {
		f.row, err = c.storage.beginFile(ctx, db, owner, part.FileName(), inputPurpose, now().Add(uploadKept))
		return err
	})
	if err != nil {
		return err
	}
	return c.storage.fill(ctx, owner, f.row.ID, io.TeeReader(part, c.deps.Pace.Writer(ctx, owner, byteWork)))
}

func (c *call) endUpload(ctx context.Context, f form) (any, error) {
	if f.row == nil || f.purpose == "" {
		return nil, invalid("The form needs the fields file and purpose, which is batch.")
	}
	lasts, err := f.expiry.lasts("expires_after")
	if err != nil {
		return nil, err
	}
	var answer object
	err = c.storage.write(ctx, ownerOfFile(f.row), func(db *ent.Client) error {
		row, err := db.File.UpdateOneID(f.row.ID).SetReady(true).SetExpiresAt(f.row.CreatedAt.Add(lasts)).Save(ctx)
		if err == nil {
			answer = describeFile(row)
		}
		return err
	})
	return answer, err
}

func (c *call) files(db *ent.Client) *ent.FileQuery {
	return db.File.Query().Where(c.visible, file.Ready(true), file.ExpiresAtGT(now()))
}

func (c *call) findFile(ctx context.Context, db *ent.Client, id string) (*ent.File, error) {
	row, err := c.files(db).Where(file.ID(parseID(filePrefix, id))).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, refusal.New(http.StatusNotFound, "file_not_found", "There is no file %q that this credential may read. It may have expired.", refusal.Clip(id))
	}
	return row, err
}

func (c *call) listFiles(ctx context.Context) (any, error) {
	query := c.r.URL.Query()
	p, err := readPage(query, filePrefix, 10_000, 10_000)
	if err != nil {
		return nil, err
	}
	files := c.files(c.storage.Read()).Where(p.where).Order(p.order).Limit(p.limit + 1)
	if purpose := query.Get("purpose"); purpose != "" {
		files.Where(file.Purpose(store.Text(purpose)))
	}
	rows, err := files.All(ctx)
	return listOf(p, rows, describeFile), err
}

func (c *call) getFile(ctx context.Context) (any, error) {
	row, err := c.findFile(ctx, c.storage.Read(), c.id)
	if err != nil {
		return nil, err
	}
	return describeFile(row), nil
}

func (c *call) deleteFile(ctx context.Context) (any, error) {
	row, err := c.findFile(ctx, c.storage.Read(), c.id)
	if err != nil {
		return nil, err
	}
	named, err := namedFiles(ctx, c.storage.Read(), deployment.ProjectID(row.ProjectID))
	if err != nil {
		return nil, err
	} else if name := named[row.ID]; name != "" {
		return nil, refusal.New(http.StatusConflict, "file_in_use", "The policy of the deployment %q has this file for its trial. Change that first.", name)
	}
	err = c.storage.write(ctx, ownerOfFile(row), func(db *ent.Client) error {
		return db.File.Update().Where(file.ID(row.ID)).SetReady(false).SetExpiresAt(now()).Exec(ctx)
	})
	if err == nil {
		_ = c.storage.remove(ctx, row.ID) // or else a sweep does
	}
	return object{"id": formatID(filePrefix, row.ID), "object": "file", "deleted": true}, err
}

func (c *call) downloadFile(ctx context.Context) (any, error) {
	row, err := c.findFile(ctx, c.storage.Read(), c.id)
	if err != nil {
		return nil, err
	}
	owner := c.credential.Owner(nil)
	memory := c.deps.Gateway.Reserve(owner)
	defer memory.Release()
	if err := memory.Grow(2 * min(row.Bytes, stepBytes)); err != nil {
		return nil, err
	}
	header := c.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Length", strconv.FormatInt(row.Bytes, 10))
	if c.storage.copyFile(ctx, io.MultiWriter(c.deps.Pace.Writer(ctx, owner, byteWork), impatient{c.w}), row) != nil {
		return nil, errCut
	}
	return nil, nil
}

// impatient gives up on a client that has stopped reading.
type impatient struct{ http.ResponseWriter }

func (w impatient) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(downloadStall))
	return w.ResponseWriter.Write(p)
}
