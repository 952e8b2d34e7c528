package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/capture"
	"infergate/ent/trialsample"
	"infergate/internal/fault"
	"infergate/internal/gateway"
	"infergate/internal/gateway/catalog"
	"infergate/internal/rawjson"
	"infergate/internal/spec"
	"infergate/internal/trial/agreement"
)

// mostMirroredBytes bounds the copies of live requests that wait, for each trial.
const mostMirroredBytes = 16 << 20

// repeatable is false for a request that goes on from an answer which only one replica has, or that leaves work behind.
func repeatable(path string, body rawjson.Object) bool {
	return agreement.Knows(path) && body.Valid() && body.String("previous_response_id") == "" && body.Raw("conversation") == nil && !body.True("background")
}

// mirror queues a copy of a live request, or drops it.
func (r *run) mirror(target catalog.Target, live *gateway.Request, renamed bool) {
	size := int64(len(live.Body.Data))
	if !live.Route.Inference() || !repeatable(live.Route.Path, live.Body.Object) || r.Gateway.ShortOfMemory() ||
		r.compared.Load()+int64(len(r.mirrored)) >= int64(r.trial.Settings.Requests) {
		return
	}
	memory := r.Gateway.Reserve(r.owner)
	req := request{id: uuid.New(), path: live.Route.Path, release: func() {
		r.mirroredBytes.Add(-size)
		memory.Release()
	}}
	if r.mirroredBytes.Add(size) > mostMirroredBytes || memory.Grow(size) != nil {
		req.release()
		return
	}
	if req.body = bytes.Clone(live.Body.Data); renamed {
		req.model = target.Name()
	}
	select {
	case r.mirrored <- req:
	default:
		req.release()
	}
}

// stored is a request in the database, which load reads when its turn comes. load leaves the body nil if it is gone.
type stored struct {
	key  string
	load func() (request, error)
}

// replay compares the captures, or the lines of the file, that have no sample yet. It returns what to say if they are too few.
func (r *run) replay(ctx context.Context) (end string, err error) {
	list := r.listCaptures
	if r.trial.Settings.Source == spec.FromFile {
		list = r.listFile
	}
	all, end, err := list(ctx)
	done, doneErr := r.Store.Read().TrialSample.Query().Where(trialsample.RolloutID(r.trial.Rollout)).Select(trialsample.FieldSample).All(ctx)
	if err := errors.Join(err, doneErr); err != nil {
		return "", err
	}
	r.compared.Store(0)
	for _, row := range done {
		all = slices.DeleteFunc(all, func(s stored) bool { return r.sampleID([]byte(s.key)) == row.ID })
		if !row.Sample.Skipped && row.Sample.End == "" {
			r.compared.Add(1)
		}
	}
	requests := make(chan request)
	go func() {
		defer close(requests)
		for i := 0; i < len(all) && err == nil && !r.hasEnough(); i++ {
			err = r.offer(ctx, all[i], requests)
		}
	}()
	r.compareAll(ctx, requests)
	for req := range requests { // until the loop above has ended, and set err
		req.release()
	}
	return end, err
}

func (r *run) offer(ctx context.Context, s stored, requests chan<- request) error {
	req, err := s.load()
	if body, _ := rawjson.Parse(req.body); err != nil || !repeatable(req.path, body) {
		return err
	}
	memory := r.Gateway.Reserve(r.owner)
	for memory.Grow(int64(len(req.body))) != nil && ctx.Err() == nil {
		pause(ctx, retryAfter)
	}
	req.id, req.release = r.sampleID([]byte(s.key)), memory.Release
	requests <- req
	return ctx.Err()
}

func (r *run) listCaptures(ctx context.Context) (all []stored, end string, err error) {
	settings, db := r.trial.Settings, r.Store.Read()
	// A sample expires with its capture, and has to outlast the trial.
	lasts := time.Now().UTC().Add(time.Duration(settings.TimeoutSeconds) * time.Second)
	ids, err := db.Capture.Query().
		Where(capture.DeploymentID(r.deployment.Snapshot().ID), capture.StatusCode(http.StatusOK), capture.Truncated(false),
			capture.RequestBodyNotNil(), capture.PathIn(agreement.Paths()...), capture.ExpiresAtGT(lasts)).
		Order(ent.Desc(capture.FieldCreatedAt, capture.FieldID)).Limit(2 * settings.Requests).IDs(ctx)
	for _, id := range ids {
		all = append(all, stored{id.String(), func() (request, error) {
			row, err := db.Capture.Query().Where(capture.ID(id)).Select(capture.FieldPath, capture.FieldRequestBody, capture.FieldExpiresAt).Only(ctx)
			if err != nil {
				return request{}, ent.MaskNotFound(err)
			}
			return request{path: row.Path, body: *row.RequestBody, expires: row.ExpiresAt}, nil
		}})
	}
	return all, fmt.Sprintf("It needs %d requests, and the deployment has %d whole captures with bodies. Capture more, or lower `requests`.", settings.Requests, len(ids)), err
}

func (r *run) listFile(ctx context.Context) (all []stored, end string, err error) {
	settings := r.trial.Settings
	file, err := r.Files.ReadRequests(ctx, settings.File())
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return nil, e.Message, nil
	} else if err != nil {
		return nil, "", err
	}
	if !agreement.Knows(file.Path) {
		return nil, fmt.Sprintf("The url of the file's requests must be one of %s.", strings.Join(agreement.Paths(), ", ")), nil
	}
	for i := range min(file.Len(), 2*settings.Requests) {
		all = append(all, stored{strconv.Itoa(i), func() (request, error) {
			body, err := file.Body(i)
			return request{path: file.Path, body: body}, ent.MaskNotFound(err)
		}})
	}
	return all, fmt.Sprintf("It needs %d requests, and the file has %d. Add more, or lower `requests`.", settings.Requests, file.Len()), nil
}
