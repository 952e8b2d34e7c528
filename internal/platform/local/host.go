package local

import (
	"context"
	"os"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"

	"infergate/internal/capacity"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/platform"
	"infergate/internal/spec"
)

// WarnModelNotFound is the code of the warning that a model's path does not exist.
const WarnModelNotFound = "MODEL_NOT_FOUND"

// Host describes the machine, so that engines get defaults that fit it.
func (p *Platform) Host() engine.Host {
	return p.machine
}

func describeHost(devices map[string][]string) engine.Host {
	// WSL shows its GPUs only as this one device, which cannot be counted.
	_, err := os.Stat("/dev/dxg")
	host := engine.Host{NoDevices: err != nil}
	for _, vendor := range spec.Vendors {
		host.NoDevices = host.NoDevices && len(devices[vendor.Slot]) == 0 && len(detect(vendor)) == 0
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		host.Memory = int64(memory.Total)
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value != "" && inheritable(name) {
			host.Variables = append(host.Variables, name)
		}
	}
	return host
}

// Review warns of a model that is not on the machine. It may yet be put there, by a pre-start action for one.
func (p *Platform) Review(templates []deployer.Template) []fault.Warning {
	if missing := missingModel(templates[0]); missing != "" {
		return []fault.Warning{{Code: WarnModelNotFound, Message: missing}}
	}
	return nil
}

// Inventory implements [platform.Lister].
func (p *Platform) Inventory(context.Context) platform.Inventory {
	machine := platform.Node{Name: "local", Slots: capacity.Slots{}}
	for slot, ids := range p.devices {
		if len(ids) > 0 {
			machine.Slots[slot] = 1000 * int64(len(ids))
		}
	}
	if p.sharedMemory > 0 {
		machine.Slots[spec.SlotMemory] = 1000 * p.sharedMemory
	}
	return platform.Inventory{Nodes: []platform.Node{machine}}
}
