package batch

import (
	"encoding/hex"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/share"
	"infergate/internal/spec"
)

// object is one of OpenAI's, on its way to a caller.
type object = map[string]any

const (
	filePrefix  = spec.FilePrefix
	batchPrefix = "batch_"
)

func formatID(prefix string, id uuid.UUID) string { return prefix + hex.EncodeToString(id[:]) }

// parseID also takes a UUID as the GraphQL API gives it. It returns Nil for anything else.
func parseID(prefix, text string) uuid.UUID {
	id, err := uuid.Parse(strings.TrimPrefix(text, prefix))
	if err != nil {
		return uuid.Nil
	}
	return id
}

func ownerOfFile(row *ent.File) share.Owner {
	return share.Owner{Project: row.ProjectID, Credential: row.MakerID}
}
func ownerOfBatch(row *ent.Batch) share.Owner {
	return share.Owner{Project: row.ProjectID, Credential: row.MakerID}
}

func describeFile(row *ent.File) object {
	return object{
		"id": formatID(filePrefix, row.ID), "object": "file", "bytes": row.Bytes, "filename": row.Name, "purpose": row.Purpose,
		"status": "processed", "created_at": row.CreatedAt.Unix(), "expires_at": expiryOf(row.ExpiresAt),
	}
}

func describeBatch(row *ent.Batch) object {
	b := object{
		"id": formatID(batchPrefix, row.ID), "object": "batch", "endpoint": row.Endpoint, "completion_window": "24h", "metadata": row.Metadata,
		"input_file_id": formatID(filePrefix, row.InputID), "output_file_id": nil, "error_file_id": nil, "status": row.Status, "model": row.Model, "errors": nil,
		"created_at": row.CreatedAt.Unix(), "expires_at": row.ExpiresAt.Unix(), "in_progress_at": seconds(row.BegunAt), "cancelling_at": seconds(row.CancellingAt),
		"finalizing_at": nil, "completed_at": nil, "failed_at": nil, "expired_at": nil, "cancelled_at": nil,
		"request_counts": object{"total": row.Total, "completed": row.Completed, "failed": row.Failed},
		"usage": object{
			"input_tokens": row.InputTokens, "output_tokens": row.OutputTokens, "total_tokens": row.InputTokens + row.OutputTokens,
			"input_tokens_details": object{"cached_tokens": row.CachedTokens}, "output_tokens_details": object{"reasoning_tokens": row.ReasoningTokens},
		},
	}
	if row.EndedAt == nil {
		return b
	}
	if b[string(row.Status)+"_at"] = row.EndedAt.Unix(); row.Status == spec.BatchCompleted {
		b["finalizing_at"] = row.EndedAt.Unix()
	}
	if row.Completed > 0 {
		b["output_file_id"] = formatID(filePrefix, row.OutputID)
	}
	if row.Failed > 0 {
		b["error_file_id"] = formatID(filePrefix, row.ErrorsID)
	}
	if len(row.Problems) > 0 {
		b["errors"] = object{"object": "list", "data": row.Problems}
	}
	return b
}

func seconds(t *time.Time) *int64 {
	if t == nil {
		return nil
	}
	return new(t.Unix())
}
