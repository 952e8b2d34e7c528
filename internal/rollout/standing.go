package rollout

import (
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Standing is what has become of a revision.
type Standing string

// The standings.
const (
	Current    Standing = "CURRENT"
	RollingOut Standing = "ROLLING_OUT"
	Failed     Standing = "FAILED"
	RolledBack Standing = "ROLLED_BACK"
	Replaced   Standing = "REPLACED"
	Unused     Standing = "UNUSED"
)

// StandingOf returns that of one of the deployment's revisions.
func (s State) StandingOf(revision uuid.UUID) Standing {
	switch {
	case revision == s.Current:
		return Current
	case revision == s.Latest() && s.Rollout.Phase == spec.RolloutFailed:
		return Failed
	case revision == s.Latest():
		return RollingOut
	case s.WasRolledBack(revision):
		return RolledBack
	case s.WasCurrent(revision):
		return Replaced
	}
	return Unused
}
