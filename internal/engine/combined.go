package engine

import (
	"maps"

	"infergate/internal/rawjson"
)

// AnyEngine is what the gateway allows for on every replica, since an image or a command of the caller's own
// can run another engine than its revision names.
type AnyEngine struct {
	Routes             []Route
	UsageFields        map[string]func(rawjson.Object) Usage
	Reserved, Priority Reserved
	ClosingServers     []string
}

// Combined gathers that from the Requests of all engines.
func Combined() AnyEngine {
	all := AnyEngine{UsageFields: map[string]func(rawjson.Object) Usage{}}
	for _, e := range All() {
		r := e.Requests
		all.Routes = append(all.Routes, r.Routes...)
		maps.Copy(all.UsageFields, r.UsageFields)
		all.Reserved.add(r.Reserved)
		all.Priority.add(r.Priority)
		if r.ClosingServer != "" {
			all.ClosingServers = append(all.ClosingServers, r.ClosingServer)
		}
	}
	return all
}

func (r *Reserved) add(more Reserved) {
	r.Fields, r.Headers, r.Within = append(r.Fields, more.Fields...), append(r.Headers, more.Headers...), append(r.Within, more.Within...)
}
