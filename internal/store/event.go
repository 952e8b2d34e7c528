package store

import (
	"context"
	"fmt"
	"strings"

	"infergate/ent"
	"infergate/ent/event"
	"infergate/internal/spec"
)

const (
	// repeatLookback is how many events back a repeat is looked for, as a crash loop is a cycle of a few.
	repeatLookback = 5
	// eventsKept is how many a deployment may have.
	eventsKept = 1000
)

// Event is what Record takes.
type Event = spec.Event

// Record adds an event to a deployment's history, and touches the deployment.
//
// If Infergate itself repeats the latest event, that event's count rises instead. So does the count of a recent
// warning, unless a caller has acted since. What a caller does always gets an event of its own.
func (tx *Tx) Record(ctx context.Context, d *ent.Deployment, e Event) error {
	tx.Touch(d.ID)
	e.Message = Text(e.Message)
	recent, err := tx.history(d).Limit(repeatLookback).All(ctx)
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
	if err := create.Exec(ctx); err != nil || len(recent) < repeatLookback {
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
