package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/auditevent"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	// These bound an audit event.
	mostAuditedChanges, mostAuditedBytes = 100, 1 << 10
	// repeatsWithin is for how long a credential's forbidden calls of one mutation are counted in one event.
	repeatsWithin = time.Minute
)

// mutation is one call of the API. It may take several writes, and the first that changes anything has its audit event.
type mutation struct {
	name    string
	audited bool
}

type mutationKey struct{}

// Audited runs a mutation of the API, and sees to its audit event.
func Audited(ctx context.Context, s *store.Store, name string, run func(context.Context) (any, error)) (any, error) {
	result, err := run(context.WithValue(ctx, mutationKey{}, &mutation{name: name}))
	if fault.CodeOf(err) == fault.Forbidden {
		// A caller cannot escape the record by hanging up.
		if err := recordForbidden(context.WithoutCancel(ctx), s, access.From(ctx), name); err != nil {
			slog.ErrorContext(ctx, "a forbidden mutation is missing from the audit", "actor", access.From(ctx).Name, "action", name, "error", err)
		}
	}
	return result, err
}

// auditNote is what a write has said of itself.
type auditNote struct {
	subjects []string
	project  uuid.UUID
	changes  []spec.Change
}

// Audit names a row that the write is about, and adds changes, which must have no secret but the values of variables.
func (w Writer) Audit(row any, changes ...spec.Change) {
	note := w.audit
	subject, project := subjectOf(row)
	if !slices.Contains(note.subjects, subject) {
		note.subjects = append(note.subjects, subject)
	}
	note.project, note.changes = cmp.Or(note.project, project), append(note.changes, changes...)
}

func subjectOf(row any) (string, uuid.UUID) {
	switch r := row.(type) {
	case *ent.Deployment:
		return "deployment " + r.Name, r.ProjectID
	case *ent.Rule:
		return "rule " + r.ID.String(), r.ProjectID
	case *ent.AccessToken:
		return "access token " + r.ID.String(), r.ProjectID
	case *ent.Key:
		return fmt.Sprintf("API key %s of %s", r.ID, r.UserName), r.ProjectID
	case *ent.Project:
		return "project " + r.Name, r.ID
	case *ent.Preset:
		return "preset " + r.Name, uuid.Nil
	case *ent.Folder:
		return "folder " + r.Name, r.ProjectID
	case *ent.Secret:
		return "secret " + r.Name, r.ProjectID
	case *ent.VirtualModel:
		return "virtual model " + r.Name, r.ProjectID
	case *ent.Provider:
		return "provider " + r.Name, r.ProjectID
	case *ent.Webhook:
		return "webhook " + r.Name, r.ProjectID
	}
	return fmt.Sprint(row), uuid.Nil
}

// writeAudit adds the audit event to a write that has changed something, unless its mutation has one.
func (w Writer) writeAudit(ctx context.Context) error {
	m, _ := ctx.Value(mutationKey{}).(*mutation)
	if m == nil || m.audited || !w.Tx.Wrote() {
		return nil
	}
	m.audited = true
	note := w.audit
	event := newAuditEvent(w.Tx.Client, w.Caller, m.name, note.project).SetCreatedAt(w.Tx.Now).SetForbidden(false).SetChanges(auditedChanges(note.changes))
	if len(note.subjects) > 0 {
		shown := note.subjects[:min(len(note.subjects), mostAuditedChanges)]
		event.SetSubject(store.Text(strings.Join(shown, ", ")))
	}
	if err := event.Exec(ctx); err != nil {
		return fmt.Errorf("write the audit event: %w", err)
	}
	return nil
}

func auditedChanges(changes []spec.Change) []spec.Change {
	kept := append([]spec.Change{}, spec.RedactChanges(changes[:min(len(changes), mostAuditedChanges)])...)
	for i := range kept {
		for _, value := range []*any{&kept[i].From, &kept[i].To} {
			if text, _ := json.Marshal(*value); len(text) > mostAuditedBytes {
				*value = store.Text(string(text[:mostAuditedBytes])) + "…"
			}
		}
	}
	if more := len(changes) - len(kept); more > 0 {
		kept = append(kept, spec.Change{Path: fmt.Sprintf("(%d more)", more)})
	}
	return kept
}

func newAuditEvent(db *ent.Client, caller access.Caller, action string, project uuid.UUID) *ent.AuditEventCreate {
	event := db.AuditEvent.Create().SetActor(store.Text(caller.Name)).SetCredentialID(caller.Owner().Credential).SetAction(action)
	if project != uuid.Nil {
		event.SetProjectID(project)
	}
	return event
}

// recordForbidden keeps nothing of the input, which was never checked for secrets.
func recordForbidden(ctx context.Context, s *store.Store, caller access.Caller, action string) error {
	now := time.Now().UTC().Truncate(time.Microsecond)
	return s.Write(ctx, func(tx *store.Tx) error {
		repeated, err := tx.AuditEvent.Update().
			Where(auditevent.CredentialID(caller.Owner().Credential), auditevent.CreatedAtGT(now.Add(-repeatsWithin)), auditevent.Action(action), auditevent.Forbidden(true)).
			AddCount(1).Save(ctx)
		if err != nil || repeated > 0 {
			return err
		}
		var project uuid.UUID
		if len(caller.Projects) > 0 {
			project = caller.Projects[0]
		}
		return newAuditEvent(tx.Client, caller, action, project).SetCreatedAt(now).SetForbidden(true).SetChanges([]spec.Change{}).Exec(ctx)
	})
}
