package config

import (
	"errors"
	"fmt"

	"infergate/internal/share"
	"infergate/internal/spec"
)

// Limits bound what one request may ask for, and what all callers share. Each is at least 1.
type Limits struct {
	// BodyBytes, Tokens and Aliases bound the text of a GraphQL request.
	BodyBytes Bytes `yaml:"body-bytes"`
	Tokens    int   `yaml:"tokens"`
	Aliases   int   `yaml:"aliases"`
	// Fragments, Repeats and NameLength bound the work of validating it, which grows with their squares.
	Fragments      int   `yaml:"fragments"`
	Repeats        int   `yaml:"repeats"`
	NameLength     int   `yaml:"name-length"`
	Introspections int   `yaml:"introspections"`
	AnswerBytes    Bytes `yaml:"answer-bytes"`

	Depth            int `yaml:"depth"`
	FilterDepth      int `yaml:"filter-depth"`
	FilterConditions int `yaml:"filter-conditions"`
	ListItems        int `yaml:"list-items"`
	// Nodes bounds how many nodes a query could return, with its page sizes multiplied.
	Nodes int `yaml:"nodes"`

	// LogFields bounds the logs fields of one query; LogLines and LogBytes, each of them.
	LogFields   int   `yaml:"log-fields"`
	LogLines    int   `yaml:"log-lines"`
	LogBytes    Bytes `yaml:"log-bytes"`
	UsagePoints int   `yaml:"usage-points"`
	ReportRows  int   `yaml:"report-rows"`

	Replicas      int `yaml:"replicas"`
	LocalReplicas int `yaml:"local-replicas"`

	// InferenceBodyBytes bounds a body that is read to find its model; InferenceBufferBytes, all such
	// bodies together.
	InferenceBodyBytes   Bytes `yaml:"inference-body-bytes"`
	InferenceBufferBytes Bytes `yaml:"inference-buffer-bytes"`
	// HeldRequests bounds the requests that wait for one deployment to wake.
	HeldRequests int `yaml:"held-requests"`
	// QueuedRequests bounds the requests that wait for a place on one deployment's replicas.
	QueuedRequests int `yaml:"queued-requests"`

	// SharePercent is how much of a shared amount one caller may take. See share.Pool.
	SharePercent int `yaml:"share-percent"`
	// These are shared, as is InferenceBufferBytes.
	APIBufferBytes Bytes `yaml:"api-buffer-bytes"`
	OpenRequests   int   `yaml:"open-requests"`
	Subscriptions  int   `yaml:"subscriptions"`
	LogStreams     int   `yaml:"log-streams"`

	// CPUPercent is how much of the machine a project may keep busy while another is active. See share.Pace.
	CPUPercent int `yaml:"cpu-percent"`

	// RunningOperations and ProjectConnections are for each project, whose further work waits.
	RunningOperations  int `yaml:"running-operations"`
	ProjectConnections int `yaml:"project-connections"`
	// DatabaseConnections are those for callers' reads. The server's own work has others.
	DatabaseConnections int `yaml:"database-connections"`
	QuerySeconds        int `yaml:"query-seconds"`

	// These bound clients before anything is known of them.
	IdleConnections    int   `yaml:"idle-connections"`
	HeaderBytes        Bytes `yaml:"header-bytes"`
	UploadStallSeconds int   `yaml:"upload-stall-seconds"`

	// CaptureBytes is for each deployment. UsageRows is for each project, minute and instance, and AccessTokens for each project.
	CaptureBytes Bytes `yaml:"capture-bytes"`
	UsageRows    int   `yaml:"usage-rows"`
	AccessTokens int   `yaml:"access-tokens"`
	// VirtualModels is for each project.
	VirtualModels int `yaml:"virtual-models"`
	// FileBytes, Files and Batches bound what a project keeps of /v1/files and /v1/batches.
	FileBytes Bytes `yaml:"file-bytes"`
	Files     int   `yaml:"files"`
	Batches   int   `yaml:"batches"`
	// MetricDeployments is how many deployments have all their series in /metrics.
	MetricDeployments int `yaml:"metric-deployments"`
	// MetricSeries bounds those of infergate_inference_requests_total.
	MetricSeries int `yaml:"metric-series"`
	// AuditDays is how long audit events are kept, and AuditEvents how many of each credential.
	AuditDays   int `yaml:"audit-days"`
	AuditEvents int `yaml:"audit-events"`
}

// DefaultLimits returns the limits of a server whose configuration sets none.
func DefaultLimits() Limits {
	return Limits{
		BodyBytes:            2 * MiB,
		Tokens:               15_000,
		Aliases:              100,
		Depth:                15,
		FilterDepth:          10,
		FilterConditions:     200,
		ListItems:            1_000,
		Nodes:                100_000,
		LogFields:            50,
		LogLines:             100_000,
		LogBytes:             16 * MiB,
		UsagePoints:          2_000,
		Replicas:             1_000,
		LocalReplicas:        64,
		InferenceBodyBytes:   64 * MiB,
		InferenceBufferBytes: 512 * MiB,
		HeldRequests:         1_000,
		QueuedRequests:       1_000,
		Fragments:            250,
		Repeats:              500,
		NameLength:           256,
		Introspections:       4,
		AnswerBytes:          64 * MiB,
		SharePercent:         75,
		CPUPercent:           20,
		APIBufferBytes:       512 * MiB,
		OpenRequests:         20_000,
		Subscriptions:        4_000,
		LogStreams:           500,
		RunningOperations:    16,
		ProjectConnections:   4,
		DatabaseConnections:  10,
		QuerySeconds:         30,
		IdleConnections:      10_000,
		HeaderBytes:          128 * KiB,
		UploadStallSeconds:   30,
		CaptureBytes:         GiB,
		UsageRows:            10_000,
		AccessTokens:         100_000,
		ReportRows:           10_000,
		VirtualModels:        1_000,
		FileBytes:            10 * GiB,
		Files:                10_000,
		Batches:              10_000,
		MetricDeployments:    500,
		MetricSeries:         5_000,
		AuditDays:            400,
		AuditEvents:          1_000_000,
	}
}

// Pool returns an empty pool of a limit, given its key and its value.
func Pool[N int | Bytes](l Limits, key string, size N) *share.Pool {
	return &share.Pool{Name: fmt.Sprintf("limits.%s (%v)", key, size), Size: int64(size), Percent: int64(l.SharePercent)}
}

// Turns returns turns of which a project has so many, and a credential its share of those.
func (l Limits) Turns(perProject int) *share.Turns {
	return &share.Turns{PerProject: perProject, PerCredential: max(1, perProject*l.SharePercent/100)}
}

// Bytes is a size. As everywhere in Infergate, its units are powers of 1024 in every spelling.
type Bytes int64

// Units of size.
const (
	KiB Bytes = 1 << 10
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
)

// maxBytes leaves room to add sizes up without an overflow.
const maxBytes = 1 << 50

// UnmarshalText reads a number of bytes, or a number and a unit.
func (b *Bytes) UnmarshalText(text []byte) error {
	size, err := spec.Quantity(text).Bytes()
	if err != nil || size > maxBytes {
		return errors.New("not a size")
	}
	*b = Bytes(size)
	return nil
}

// String writes the size in the largest unit that divides it.
func (b Bytes) String() string {
	switch {
	case b > 0 && b%GiB == 0:
		return fmt.Sprintf("%d GiB", b/GiB)
	case b > 0 && b%MiB == 0:
		return fmt.Sprintf("%d MiB", b/MiB)
	case b > 0 && b%KiB == 0:
		return fmt.Sprintf("%d KiB", b/KiB)
	}
	return fmt.Sprintf("%d bytes", int64(b))
}
