package batch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/batch"
	"infergate/internal/gateway/refusal"
	"infergate/internal/share"
	"infergate/internal/spec"
)

const (
	// mostUnfinished is for each project. The leader looks at each unfinished batch every second.
	mostUnfinished   = 100
	mostRequestBytes = 128 << 10
)

var endpoints = []string{"/v1/chat/completions", "/v1/completions", "/v1/embeddings", "/v1/responses"}

type newBatch struct {
	InputFileID        string            `json:"input_file_id"`
	Endpoint           string            `json:"endpoint"`
	CompletionWindow   string            `json:"completion_window"`
	Metadata           map[string]string `json:"metadata"`
	OutputExpiresAfter *expiry           `json:"output_expires_after"`
}

func (in newBatch) check() error {
	switch {
	case in.InputFileID == "":
		return invalid("input_file_id is missing. Upload the file to /v1/files first.")
	case !slices.Contains(endpoints, in.Endpoint):
		return invalid("endpoint is %q, but must be one of %s.", refusal.Clip(in.Endpoint), strings.Join(endpoints, ", "))
	case in.CompletionWindow != "24h":
		return invalid("completion_window is %q, but must be 24h.", refusal.Clip(in.CompletionWindow))
	}
	for key, value := range in.Metadata {
		if len(in.Metadata) > 16 || utf8.RuneCountInString(key) > 64 || utf8.RuneCountInString(value) > 512 {
			return invalid("metadata may have 16 keys of up to 64 characters, each with a value of up to 512.")
		}
	}
	return nil
}

func (c *call) createBatch(ctx context.Context) (any, error) {
	var in newBatch
	decoder := json.NewDecoder(io.LimitReader(c.r.Body, mostRequestBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return nil, invalid("The body must be a batch in JSON: %s.", refusal.Clip(strings.TrimPrefix(err.Error(), "json: ")))
	}
	keep, err := in.OutputExpiresAfter.lasts("output_expires_after")
	if err = cmp.Or(in.check(), err); err != nil {
		return nil, err
	}
	input, err := c.findFile(ctx, c.storage.Read(), in.InputFileID)
	if err != nil {
		return nil, err
	}
	if input.Purpose != inputPurpose {
		return nil, invalid("input_file_id is a batch's output. Upload a file of requests, with the purpose batch.")
	}
	voucher, err := json.Marshal(c.credential.Voucher(input.ProjectID))
	if err != nil {
		return nil, err
	}
	owner, id, created := share.Owner{Project: input.ProjectID, Credential: c.maker}, uuid.Must(uuid.NewV7()), now()
	var row *ent.Batch
	err = c.storage.write(ctx, owner, func(db *ent.Client) error {
		if err := cmp.Or(c.checkDisk(), c.storage.checkRoom(ctx, db, owner.Project), c.checkBatchCount(ctx, db, owner.Project)); err != nil {
			return err
		}
		var results [2]*ent.File
		for i, kind := range []string{"output", "error"} {
			if results[i], err = c.storage.beginFile(ctx, db, owner, formatID(batchPrefix, id)+"_"+kind+".jsonl", outputPurpose, created.Add(window+keptFor)); err != nil {
				return err
			}
		}
		row, err = db.Batch.Create().SetID(id).SetProjectID(owner.Project).SetMakerID(c.maker).SetVoucher(voucher).
			SetCreatedAt(created).SetExpiresAt(created.Add(window)).SetEndpoint(in.Endpoint).SetMetadata(in.Metadata).SetStatus(spec.BatchValidating).
			SetInputID(input.ID).SetOutputID(results[0].ID).SetErrorsID(results[1].ID).SetKeepSeconds(int(keep.Seconds())).Save(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.notify()
	return describeBatch(row), nil
}

func (c *call) checkBatchCount(ctx context.Context, db *ent.Client, project uuid.UUID) error {
	all, err1 := db.Batch.Query().Where(batch.ProjectID(project)).Count(ctx)
	unfinished, err2 := db.Batch.Query().Where(batch.ProjectID(project), batch.EndedAtIsNil()).Count(ctx)
	switch {
	case all >= c.deps.Limits.Batches:
		return refusal.New(http.StatusBadRequest, "too_many_batches",
			"The project has had %d batches in 30 days, which is the limit (limits.batches). Put more lines in each.", all)
	case unfinished >= mostUnfinished:
		return refusal.TooMany(60, "too_many_batches", "The project has %d batches under way, which is the limit. Wait for one to end, or cancel some.", unfinished)
	}
	return errors.Join(err1, err2)
}

func (c *call) notify() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *call) findBatch(ctx context.Context) (*ent.Batch, error) {
	row, err := c.storage.Read().Batch.Query().Where(c.visible, batch.ID(parseID(batchPrefix, c.id))).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, refusal.New(http.StatusNotFound, "batch_not_found", "There is no batch %q that this credential may read.", refusal.Clip(c.id))
	}
	return row, err
}

func (c *call) listBatches(ctx context.Context) (any, error) {
	p, err := readPage(c.r.URL.Query(), batchPrefix, 20, 100)
	if err != nil {
		return nil, err
	}
	rows, err := c.storage.Read().Batch.Query().Where(c.visible, p.where).Order(p.order).Limit(p.limit + 1).All(ctx)
	return listOf(p, rows, describeBatch), err
}

func (c *call) getBatch(ctx context.Context) (any, error) {
	row, err := c.findBatch(ctx)
	if err != nil {
		return nil, err
	}
	return describeBatch(row), nil
}

func (c *call) cancelBatch(ctx context.Context) (any, error) {
	row, err := c.findBatch(ctx)
	if err != nil {
		return nil, err
	}
	err = c.storage.write(ctx, ownerOfBatch(row), func(db *ent.Client) error {
		return db.Batch.Update().Where(batch.ID(row.ID), batch.StatusIn(spec.BatchValidating, spec.BatchInProgress)).
			SetStatus(spec.BatchCancelling).SetCancellingAt(now()).Exec(ctx)
	})
	if c.notify(); err == nil {
		row, err = c.findBatch(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case row.CancellingAt == nil:
		e := refusal.New(http.StatusConflict, "batch_ended", "The batch has ended already, with the status %s.", row.Status)
		e.Final = true
		return nil, e
	}
	return describeBatch(row), nil
}
