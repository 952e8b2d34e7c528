// Package model has the Go types of the schema's objects: stored rows, with the fields that follow from them
// without a query.
package model

import (
	"strings"
	"sync"

	"infergate/internal/access"
	"infergate/internal/spec"
)

// Node is an object with an ID.
type Node any

// Cohort is rows that were read together. What a query asks of one it asks of all, so the first to be asked
// loads it for the rest, and each level of a query takes one statement. A cohort lasts for one answer, so
// nothing in it goes stale.
type Cohort[T any] struct {
	Rows []*T
	Reader
	loads sync.Map
}

// Reader is who an answer is for.
type Reader struct {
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

// SeesValues reports whether the reader may see logs and the values of variables.
func (r Reader) SeesValues() bool { return r.Caller.Is(spec.Member) }

// message returns a status message, or nil if there is none. What follows its first line is from a replica's log.
func (r Reader) message(text string) *string {
	if reason, _, cut := strings.Cut(text, "\n"); cut && !r.SeesValues() {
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
