package spec

import (
	"math"

	"infergate/internal/fault"
)

// Options are a deployment's timeouts and other settings, with every default filled in.
type Options struct {
	StartTimeoutSeconds     int         `json:"startTimeoutSeconds"`
	ProgressDeadlineSeconds int         `json:"progressDeadlineSeconds"`
	MaxRetries              int         `json:"maxRetries"`
	DrainTimeoutSeconds     int         `json:"drainTimeoutSeconds"`
	HoldTimeoutSeconds      int         `json:"holdTimeoutSeconds"`
	RequestTimeoutSeconds   int         `json:"requestTimeoutSeconds"`
	RevisionHistoryLimit    int         `json:"revisionHistoryLimit"`
	Routing                 RoutingMode `json:"routing"`
	Capture                 *Capture    `json:"capture,omitzero"`
	// MaxAttempts is nil if it follows the revision. The next two are nil for no limit.
	MaxAttempts         *int `json:"maxAttempts,omitzero"`
	StallTimeoutSeconds *int `json:"stallTimeoutSeconds,omitzero"`
	MaxConcurrency      *int `json:"maxConcurrency,omitzero"`
	// QueueTimeout is nil for the default, as it is in options that the first release stored.
	QueueTimeout *int `json:"queueTimeoutSeconds,omitzero"`
}

const (
	defaultQueueTimeoutSeconds = 60
	mostAttempts               = 5
)

// QueueTimeoutSeconds is how long a request waits for a place.
func (o Options) QueueTimeoutSeconds() int {
	if o.QueueTimeout == nil {
		return defaultQueueTimeoutSeconds
	}
	return *o.QueueTimeout
}

// OptionsInput is Options as a caller gives them.
type OptionsInput struct {
	StartTimeoutSeconds     *int         `json:"startTimeoutSeconds,omitzero"`
	ProgressDeadlineSeconds *int         `json:"progressDeadlineSeconds,omitzero"`
	MaxRetries              *int         `json:"maxRetries,omitzero"`
	DrainTimeoutSeconds     *int         `json:"drainTimeoutSeconds,omitzero"`
	HoldTimeoutSeconds      *int         `json:"holdTimeoutSeconds,omitzero"`
	RequestTimeoutSeconds   *int         `json:"requestTimeoutSeconds,omitzero"`
	RevisionHistoryLimit    *int         `json:"revisionHistoryLimit,omitzero"`
	Routing                 *RoutingMode `json:"routing,omitzero"`
	Capture                 *Capture     `json:"capture,omitzero"`
	MaxAttempts             *int         `json:"maxAttempts,omitzero"`
	StallTimeoutSeconds     *int         `json:"stallTimeoutSeconds,omitzero"`
	MaxConcurrency          *int         `json:"maxConcurrency,omitzero"`
	QueueTimeoutSeconds     *int         `json:"queueTimeoutSeconds,omitzero"`
}

// Capture says which requests to keep, and for how long.
type Capture struct {
	SampleRate    float64 `json:"sampleRate"`
	Bodies        bool    `json:"bodies"`
	RetentionDays int     `json:"retentionDays"`
}

// MaxTimeoutSeconds bounds the start and drain timeouts. A template's startup probe and grace period are
// fixed, and allow for this much.
const MaxTimeoutSeconds = 24 * 60 * 60

// Resolve checks the options and fills in the defaults.
func (in OptionsInput) Resolve() (Options, error) {
	var p fault.Problems
	option := func(path fault.Path, given *int, fallback, least, most int) int {
		checkRange(&p, path, given, least, most)
		if given == nil {
			return fallback
		}
		return *given
	}
	o := Options{
		StartTimeoutSeconds:   option("startTimeoutSeconds", in.StartTimeoutSeconds, 1800, 1, MaxTimeoutSeconds),
		MaxRetries:            option("maxRetries", in.MaxRetries, 3, 1, 1000),
		DrainTimeoutSeconds:   option("drainTimeoutSeconds", in.DrainTimeoutSeconds, 600, 0, MaxTimeoutSeconds),
		HoldTimeoutSeconds:    option("holdTimeoutSeconds", in.HoldTimeoutSeconds, 600, 0, MaxTimeoutSeconds),
		RequestTimeoutSeconds: option("requestTimeoutSeconds", in.RequestTimeoutSeconds, 3600, 1, unbounded),
		RevisionHistoryLimit:  option("revisionHistoryLimit", in.RevisionHistoryLimit, 20, 1, 1000),
		Routing:               PrefixAware,
		Capture:               in.Capture,
		MaxAttempts:           in.MaxAttempts,
		StallTimeoutSeconds:   in.StallTimeoutSeconds,
		MaxConcurrency:        in.MaxConcurrency,
	}
	checkRange(&p, "maxAttempts", in.MaxAttempts, 1, mostAttempts)
	checkRange(&p, "stallTimeoutSeconds", in.StallTimeoutSeconds, 1, MaxTimeoutSeconds)
	checkRange(&p, "maxConcurrency", in.MaxConcurrency, 1, unbounded)
	if seconds := option("queueTimeoutSeconds", in.QueueTimeoutSeconds, defaultQueueTimeoutSeconds, 0, MaxTimeoutSeconds); seconds != defaultQueueTimeoutSeconds {
		o.QueueTimeout = &seconds
		if in.MaxConcurrency == nil {
			p.Add("queueTimeoutSeconds", "has no effect, as requests wait in the gateway only with maxConcurrency; set that too, or remove this")
		}
	}
	o.ProgressDeadlineSeconds = option("progressDeadlineSeconds", in.ProgressDeadlineSeconds, o.StartTimeoutSeconds+600, 1, unbounded)
	if o.ProgressDeadlineSeconds >= 1 && o.ProgressDeadlineSeconds < o.StartTimeoutSeconds {
		p.Add("progressDeadlineSeconds", "is %d, which would end a rollout while a replica may still be starting; "+
			"raise it to startTimeoutSeconds (%d), or lower that", o.ProgressDeadlineSeconds, o.StartTimeoutSeconds)
	}
	if in.Routing != nil {
		o.Routing = *in.Routing
	}
	if c := in.Capture; c != nil {
		checkFraction(&p, "capture.sampleRate", &c.SampleRate)
		checkRange(&p, "capture.retentionDays", &c.RetentionDays, 1, 3650)
	}
	return o, p.Err()
}

// unbounded is the largest Int of GraphQL.
const unbounded = math.MaxInt32

func checkRange(p *fault.Problems, path fault.Path, value *int, least, most int) {
	switch {
	case value == nil || (least <= *value && *value <= most):
	case most == unbounded:
		p.Add(path, "is %d, but must be at least %d", *value, least)
	default:
		p.Add(path, "is %d, but must be from %d to %d", *value, least, most)
	}
}

func checkFraction(p *fault.Problems, path fault.Path, value *float64) {
	if value != nil && !(0 <= *value && *value <= 1) {
		p.Add(path, "is %v, but must be a fraction from 0 to 1, such as 0.25 for 25%%", *value)
	}
}
