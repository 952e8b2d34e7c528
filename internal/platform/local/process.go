package local

import (
	"syscall"
	"time"
)

// process names one process for good: its start time tells it from a later one with the same pid.
type process struct {
	PID   int   `json:"pid"`
	Start int64 `json:"start"`
}

// processEntry is a row of the kernel's table of processes.
type processEntry struct {
	process
	parent, group int
	zombie        bool
}

func identify(pid int) process {
	e, _ := lookUp(pid)
	return process{PID: pid, Start: e.Start}
}

func (p process) alive() bool {
	e, ok := lookUp(p.PID)
	return p.PID > 0 && ok && e.process == p && !e.zombie
}

// processTree finds the processes that stem from a program. It remembers them from one look to the next, as
// the death of a parent hides where its children came from.
type processTree struct {
	// leader is the program, and leads a process group.
	leader process
	// reaper, unless it is 0, is a process all of whose children belong to the tree.
	reaper int
	known  map[process]bool
}

// members picks the tree's live processes from a table.
func (f *processTree) members(table []processEntry) []process {
	groupIsOurs := f.leader.PID > 0
	children := map[int][]processEntry{}
	for _, e := range table {
		children[e.parent] = append(children[e.parent], e)
		if e.PID == f.leader.PID && e.process != f.leader {
			groupIsOurs = false // the number has been given out again
		}
	}
	var queue []processEntry
	for _, e := range table {
		inGroup := groupIsOurs && e.group == f.leader.PID && e.Start >= f.leader.Start
		if inGroup || e.process == f.leader || f.known[e.process] || (f.reaper != 0 && e.parent == f.reaper) {
			queue = append(queue, e)
		}
	}
	f.known = map[process]bool{}
	var live []process
	for ; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if f.known[e.process] {
			continue
		}
		f.known[e.process] = true
		queue = append(queue, children[e.PID]...)
		if !e.zombie {
			live = append(live, e.process)
		}
	}
	return live
}

// endProcessTree sends SIGTERM to all of a program's processes, and SIGKILL after grace. It returns only when
// they have ended, since until then they hold their ports and devices.
func endProcessTree(leader process, reaper int, grace time.Duration) {
	f := processTree{leader: leader, reaper: reaper}
	deadline := time.Now().Add(grace)
	warned := map[process]bool{}
	// The table is not read in one instant, so a process that forks and exits can slip by one look.
	for clean, pause := 0, time.Millisecond; clean < 2; pause = min(2*pause, 100*time.Millisecond) {
		clean++
		for _, p := range f.members(processTable()) {
			clean = 0
			if time.Now().After(deadline) {
				_ = syscall.Kill(p.PID, syscall.SIGKILL)
			} else if !warned[p] {
				warned[p] = true
				_ = syscall.Kill(p.PID, syscall.SIGTERM)
			}
		}
		time.Sleep(pause)
	}
}
