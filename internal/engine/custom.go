package engine

import "github.com/google/uuid"

// Custom is any server, started by the caller's own command or image.
var Custom = &Engine{
	ID:          uuid.MustParse("e5749c0a-28d1-4d83-b106-7fa3c96e4b77"),
	Name:        "custom",
	Description: "Any HTTP server, from your own command or image. It listens on the port in the variable PORT.",
	Port:        8000,
	Metrics:     Metrics{Path: "/metrics"},
	Handover:    Sequential,
	Features:    []Feature{ModelVersion, MultiNode},
}
