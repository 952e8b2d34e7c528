// Package model has the Go types of the schema's objects: stored rows, with the fields that follow from them
// without a query.
package model

import (
	"strings"
	"sync"

	"infergate/internal/access"
)

// Node is an object with an ID.
type Node any

// Cohort is rows that were read together. A query asks the same fields of each, so the first row to resolve a
// field loads it for all, and each level of a query takes one statement. A cohort lasts for one answer, so
// nothing in it goes stale.
type Cohort[T any] struct {
	Rows []*T
	Audience
	loads sync.Map
}

// Audience is who an answer is for.
type Audience struct {
	Caller    access.Caller
	PublicURL string
}

// Once returns what load returns, and calls it once for each key of a cohort.
func Once[T, V any](c *Cohort[T], key any, load func() (V, error)) (V, error) {
	shared, ok := c.loads.Load(key)
	if !ok {
		shared, _ = c.loads.LoadOrStore(key, sync.OnceValues(load))
	}
	return shared.(func() (V, error))()
}

// SeesValues reports whether the caller may see logs and the values of variables.
func (a Audience) SeesValues() bool { return a.Caller.SeesValues() }

// message returns a status message, or nil if there is none. What follows its first line is from a replica's log.
func (a Audience) message(text string) *string {
	if reason, _, cut := strings.Cut(text, "\n"); cut && !a.SeesValues() {
		text = reason + " (a MEMBER can read them)"
	}
	return orNull(text)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
