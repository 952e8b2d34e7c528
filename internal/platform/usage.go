package platform

import (
	"context"

	"github.com/google/uuid"

	"infergate/internal/deployer"
)

// UsageReader is a Platform that can tell what replicas use.
type UsageReader interface {
	// Usage leaves out the replicas that it has no figures for. Its error is fit to be shown to callers.
	Usage(ctx context.Context, owner deployer.Owner) (map[uuid.UUID]Usage, error)
}

// Usage is what a replica uses, as fractions of its slots, or of the machine where it has none.
type Usage struct {
	CPU, Memory float64
	// Cumulative is true if CPU is summed over the replica's life, in seconds, so that its rate is the fraction.
	Cumulative bool
	// GPUs has the index or UUID of each NVIDIA device that it holds on this machine.
	GPUs []string
}
