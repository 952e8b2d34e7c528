// Package e2e tests the built binary from the outside, as its users meet it.
package e2e

import "infergate/test/harness"

type object = harness.Object
