package engine

import (
	"maps"

	"infergate/internal/rawjson"
)

// AnyEngine is what the gateway allows for on every replica, since an image or a command of the caller's own
// can run another engine than its revision names.
type AnyEngine struct {
	Routes         []Route
	UsageFields    map[string]func(rawjson.Object) Usage
	Reserved       Reserved
	ClosingServers []string
}

// Combined gathers that from the Requests of all engines.
func Combined() AnyEngine {
	all := AnyEngine{UsageFields: map[string]func(rawjson.Object) Usage{}}
	for _, e := range All() {
		r := e.Requests
		all.Routes = append(all.Routes, r.Routes...)
		maps.Copy(all.UsageFields, r.UsageFields)
		all.Reserved.Fields = append(all.Reserved.Fields, r.Reserved.Fields...)
		all.Reserved.Headers = append(all.Reserved.Headers, r.Reserved.Headers...)
		all.Reserved.Within = append(all.Reserved.Within, r.Reserved.Within...)
		if r.ClosingServer != "" {
			all.ClosingServers = append(all.ClosingServers, r.ClosingServer)
		}
	}
	return all
}
