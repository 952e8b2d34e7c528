package store

import (
	"context"
	"fmt"
	"strings"

	"infergate/ent"
	"infergate/ent/event"
)

const (
	// foldWindow is how many events back a repeat is looked for, as a crash loop is a cycle of a few.
	foldWindow = 5
	// eventsKept is how many a deployment may have.
	eventsKept = 1000
)

// Event is something that was done to a deployment, and why.
type Event struct {
	// Reason is a stable word for programs, such as "Scaled".
	Reason  string
	Message string
	Warning bool
	// Actor is the caller's name. It is empty where the controller acted.
	Actor string
}

// Record adds an event to a deployment's history, and touches the deployment. Where the controller repeats its
// latest event, or a recent warning that no caller has acted on since, that only counts up. What a caller does
// always gets an event of its own, with its time.
func (tx *Tx) Record(ctx context.Context, d *ent.Deployment, e Event) error {
	tx.Touch(d.ID)
	e.Message = Text(e.Message)
	recent, err := tx.history(d).Limit(foldWindow).All(ctx)
	if err != nil {
		return fmt.Errorf("read recent events: %w", err)
	}
	for _, old := range recent {
		seen := Event{Reason: old.Reason, Message: old.Message, Warning: old.Warning}
		if old.Actor != nil {
			seen.Actor = *old.Actor
		}
		if seen == e && e.Actor == "" {
			return old.Update().AddCount(1).SetRepeatedAt(tx.Now).Exec(ctx)
		}
		if !e.Warning || seen.Actor != "" {
			break
		}
	}
	create := tx.Event.Create().SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetCreatedAt(tx.Now).SetRepeatedAt(tx.Now).
		SetReason(e.Reason).SetMessage(e.Message).SetWarning(e.Warning)
	if e.Actor != "" {
		create.SetActor(e.Actor)
	}
	if err := create.Exec(ctx); err != nil || len(recent) < foldWindow {
		return err
	}
	return tx.trimEvents(ctx, d)
}

// history is a deployment's events, newest first.
func (tx *Tx) history(d *ent.Deployment) *ent.EventQuery {
	return tx.Event.Query().Where(event.DeploymentID(d.ID)).Order(ent.Desc(event.FieldCreatedAt, event.FieldID))
}

func (tx *Tx) trimEvents(ctx context.Context, d *ent.Deployment) error {
	surplus, err := tx.history(d).Offset(eventsKept).Limit(eventsKept).IDs(ctx)
	if err == nil && len(surplus) > 0 {
		_, err = tx.Event.Delete().Where(event.IDIn(surplus...)).Exec(ctx)
	}
	if err != nil {
		return fmt.Errorf("remove the oldest events: %w", err)
	}
	return nil
}

// Text makes a program's output fit for a text column: PostgreSQL refuses NUL, and what is not UTF-8.
func Text(output string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(output, "\x00", "\uFFFD"), "\uFFFD")
}
