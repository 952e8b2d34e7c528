package local

import (
	"context"
	"fmt"
	"runtime"

	"github.com/google/uuid"
	"github.com/shirou/gopsutil/v4/mem"
	psprocess "github.com/shirou/gopsutil/v4/process"

	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/spec"
)

var _ platform.UsageReader = (*Platform)(nil)

// Usage implements [platform.UsageReader], for the whole tree of each replica's processes.
func (p *Platform) Usage(ctx context.Context, owner deployer.Owner) (map[uuid.UUID]platform.Usage, error) {
	machine, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("the machine's memory cannot be read: %w", err)
	}
	records := map[run]record{}
	p.mu.Lock()
	for _, r := range p.replicasOf(owner.Deployment) {
		records[r.run(r.Run)] = r.record
	}
	p.mu.Unlock()

	all, table := map[uuid.UUID]platform.Usage{}, processTable()
	for run, r := range records {
		s := run.status()
		if !s.Program.alive() {
			continue
		}
		cores, bytes := float64(runtime.NumCPU()), float64(machine.Total)
		limits := mainContainer(r.Template).Resources.Limits
		if !limits.Cpu().IsZero() {
			cores = limits.Cpu().AsApproximateFloat64()
		}
		if !limits.Memory().IsZero() {
			bytes = limits.Memory().AsApproximateFloat64()
		}
		usage := platform.Usage{Cumulative: true, GPUs: r.Claim.Devices[spec.SlotCUDA]}
		for _, member := range (&processTree{leader: s.Program, reaper: s.Supervisor.PID}).members(table) {
			// A process that has ended meanwhile uses nothing.
			one := psprocess.Process{Pid: int32(member.PID)}
			if times, err := one.TimesWithContext(ctx); err == nil {
				usage.CPU += (times.User + times.System) / cores
			}
			if memory, err := one.MemoryInfoWithContext(ctx); err == nil {
				usage.Memory += float64(memory.RSS) / bytes
			}
		}
		all[r.ID] = usage
	}
	return all, nil
}
