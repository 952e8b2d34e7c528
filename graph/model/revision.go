package model

import (
	"infergate/ent"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Revision is a ModelRevision.
type Revision struct {
	*ent.Revision
	Cohort *Cohort[ent.Revision]
}

// RevisionPayload is what addRevision returns.
type RevisionPayload struct {
	Revision *Revision
	Warnings []fault.Warning
}

func (r *Revision) RevisionNumber() int              { return r.Number }
func (r *Revision) Name() *string                    { return r.Revision.Spec.Name }
func (r *Revision) ModelVersion() *string            { return r.Revision.Spec.ModelVersion }
func (r *Revision) ResourceSlots() []deployer.Amount { return r.Slots }
func (r *Revision) Spec() any                        { return r.Cohort.redact(r.Revision.Spec) }

func (r *Revision) Environ() []spec.Variable {
	return r.Cohort.redact(r.Revision.Spec).Runtime.Environ.Entries
}

func (r *Revision) RuntimeVariant() *RuntimeVariant {
	if e, ok := engine.Find(r.Engine); ok {
		return &RuntimeVariant{e}
	}
	return nil
}

// redact returns as much of a revision as the caller may see.
func (a Audience) redact(revision spec.Revision) spec.Revision {
	if a.SeesValues() {
		return revision
	}
	return spec.Redact(revision)
}
