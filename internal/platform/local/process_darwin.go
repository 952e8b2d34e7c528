package local

import "golang.org/x/sys/unix"

// adoptOrphans does nothing, as macOS has no subreapers.
func adoptOrphans() {}

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func processTable() []processEntry {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]processEntry, len(infos))
	for i := range infos {
		table[i] = entryOf(&infos[i])
	}
	return table
}

func lookUp(pid int) (processEntry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return processEntry{}, false
	}
	return entryOf(info), true
}

func entryOf(info *unix.KinfoProc) processEntry {
	const zombie = 5 // SZOMB in sys/proc.h
	return processEntry{
		process: process{PID: int(info.Proc.P_pid), Start: info.Proc.P_starttime.Nano()},
		parent:  int(info.Eproc.Ppid),
		group:   int(info.Eproc.Pgid),
		zombie:  info.Proc.P_stat == zombie,
	}
}
