package spec

import (
	"cmp"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/fault"
)

// TrialSource is where a trial gets its requests.
type TrialSource string

// The sources of a trial.
const (
	Mirror       TrialSource = "MIRROR"
	FromCaptures TrialSource = "CAPTURES"
	FromFile     TrialSource = "FILE"
)

// TrialVerdict is what a trial has found.
type TrialVerdict string

// The verdicts.
const (
	TrialRunning      TrialVerdict = "RUNNING"
	TrialPassed       TrialVerdict = "PASSED"
	TrialFailed       TrialVerdict = "FAILED"
	TrialInconclusive TrialVerdict = "INCONCLUSIVE"
)

// mostTrialRequests bounds what a trial stores, and what each look at its progress reads.
const mostTrialRequests = 1000

// Trial has the same requests sent to the current revision and the new one, before the new one answers any caller.
// Once resolved, it has all three thresholds.
type Trial struct {
	Source          TrialSource `json:"source"`
	FileID          *string     `json:"fileId,omitzero"`
	Requests        int         `json:"requests"`
	TimeoutSeconds  int         `json:"timeoutSeconds"`
	MaxErrorRate    *float64    `json:"maxErrorRate,omitzero"`
	MaxLatencyRatio *float64    `json:"maxLatencyRatio,omitzero"`
	MinAgreement    *float64    `json:"minAgreement,omitzero"`
}

// File returns the ID of the trial's file, or Nil. The trial may be nil.
func (t *Trial) File() uuid.UUID {
	if t == nil || t.FileID == nil {
		return uuid.Nil
	}
	id, err := uuid.Parse(strings.TrimPrefix(strings.TrimSpace(*t.FileID), FilePrefix))
	if err != nil {
		return uuid.Nil
	}
	return id
}

func (t Trial) resolve(p *fault.Problems) *Trial {
	switch id := t.File(); {
	case t.Source == FromFile && t.FileID == nil:
		p.Add("trial.fileId", "is missing; upload the requests to /v1/files, and give the ID that it returns")
	case t.Source != FromFile && t.FileID != nil:
		p.Add("trial.fileId", "has no effect on the source %s; remove it, or choose FILE", t.Source)
	case t.FileID != nil && id == uuid.Nil:
		p.Add("trial.fileId", "is %q, but must be the ID that /v1/files gave, which begins with %s", *t.FileID, FilePrefix)
	case t.FileID != nil:
		t.FileID = new(FilePrefix + hex.EncodeToString(id[:]))
	}
	t.MaxErrorRate = cmp.Or(t.MaxErrorRate, new(0.02))
	t.MaxLatencyRatio = cmp.Or(t.MaxLatencyRatio, new(2.0))
	t.MinAgreement = cmp.Or(t.MinAgreement, new(0.8))
	checkRange(p, "trial.requests", &t.Requests, 1, mostTrialRequests)
	checkRange(p, "trial.timeoutSeconds", &t.TimeoutSeconds, 1, MaxTimeoutSeconds)
	checkFraction(p, "trial.maxErrorRate", t.MaxErrorRate)
	checkRatio(p, "trial.maxLatencyRatio", t.MaxLatencyRatio)
	checkFraction(p, "trial.minAgreement", t.MinAgreement)
	return &t
}
