package config

import (
	"errors"
	"fmt"

	"infergate/internal/spec"
)

// Limits bound what one request may ask for. Each is at least 1.
type Limits struct {
	// BodyBytes, Tokens and Aliases bound the text of a GraphQL request.
	BodyBytes Bytes `yaml:"body-bytes"`
	Tokens    int   `yaml:"tokens"`
	Aliases   int   `yaml:"aliases"`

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

	Replicas      int `yaml:"replicas"`
	LocalReplicas int `yaml:"local-replicas"`

	// InferenceBodyBytes bounds a body that is read to find its model; InferenceBufferBytes, all such
	// bodies together.
	InferenceBodyBytes   Bytes `yaml:"inference-body-bytes"`
	InferenceBufferBytes Bytes `yaml:"inference-buffer-bytes"`
	// HeldRequests bounds the requests that wait for one deployment to wake.
	HeldRequests int `yaml:"held-requests"`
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
	}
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
