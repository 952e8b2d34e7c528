// Package bench measures the built binary beside its baselines. scripts/bench.sh provides what it needs,
// and docs/performance.md has the figures.
package bench

import "infergate/test/harness"

type object = harness.Object
