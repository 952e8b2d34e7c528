package spec

import "reflect"

// These turn what is stored back into the least input that gives it.

// AsInput returns nil for the default strategy.
func (s Strategy) AsInput() *Strategy {
	standard, _ := Strategy{Type: Rolling}.Resolve()
	if reflect.DeepEqual(s.Rolling.MaxSurge, standard.Rolling.MaxSurge) {
		s.Rolling.MaxSurge = IntOrPercent{}
	}
	if reflect.DeepEqual(s.Rolling.MaxUnavailable, standard.Rolling.MaxUnavailable) {
		s.Rolling.MaxUnavailable = IntOrPercent{}
	}
	if s.BlueGreen != nil && *s.BlueGreen == (BlueGreenConfig{}) {
		s.BlueGreen = nil
	}
	if s == (Strategy{Type: Rolling}) {
		return nil
	}
	return &s
}

// AsInput leaves out the options that have their defaults.
func (o Options) AsInput() OptionsInput {
	standard, _ := OptionsInput{}.Resolve()
	forStartTimeout, _ := OptionsInput{StartTimeoutSeconds: &o.StartTimeoutSeconds}.Resolve()
	return OptionsInput{
		StartTimeoutSeconds:     Unless(o.StartTimeoutSeconds, standard.StartTimeoutSeconds),
		ProgressDeadlineSeconds: Unless(o.ProgressDeadlineSeconds, forStartTimeout.ProgressDeadlineSeconds),
		MaxRetries:              Unless(o.MaxRetries, standard.MaxRetries),
		DrainTimeoutSeconds:     Unless(o.DrainTimeoutSeconds, standard.DrainTimeoutSeconds),
		HoldTimeoutSeconds:      Unless(o.HoldTimeoutSeconds, standard.HoldTimeoutSeconds),
		RequestTimeoutSeconds:   Unless(o.RequestTimeoutSeconds, standard.RequestTimeoutSeconds),
		RevisionHistoryLimit:    Unless(o.RevisionHistoryLimit, standard.RevisionHistoryLimit),
		Routing:                 Unless(o.Routing, standard.Routing),
		Capture:                 o.Capture,
		MaxAttempts:             o.MaxAttempts,
		StallTimeoutSeconds:     o.StallTimeoutSeconds,
		MaxConcurrency:          o.MaxConcurrency,
		QueueTimeoutSeconds:     o.QueueTimeout,
	}
}

// AsInput returns nil for nil.
func (p *Price) AsInput() *PriceInput {
	if p == nil {
		return nil
	}
	in := &PriceInput{Input: p.Input, Output: p.Output}
	if !p.CachedInput.Equal(p.Input) {
		in.CachedInput = &p.CachedInput
	}
	return in
}

// AsInput returns nil for nil. It has no password, which is not stored.
func (l *Login) AsInput() *BasicAuth {
	if l == nil {
		return nil
	}
	return &BasicAuth{Username: l.Username, PasswordSecret: l.PasswordSecret}
}

// Unless returns a value, or nil if it is the standard one.
func Unless[T comparable](value, standard T) *T {
	if value == standard {
		return nil
	}
	return &value
}
