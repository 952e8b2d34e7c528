package local

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
}

func processTable() []processEntry {
	files, _ := os.ReadDir("/proc")
	var table []processEntry
	for _, file := range files {
		if pid, err := strconv.Atoi(file.Name()); err == nil {
			if e, ok := lookUp(pid); ok {
				table = append(table, e)
			}
		}
	}
	return table
}

// lookUp reads /proc/<pid>/stat. Its start time counts ticks since boot, so no change of the clock moves it.
func lookUp(pid int) (processEntry, bool) {
	// The numbers of proc_pid_stat(5), less the three fields up to the state.
	const state, parent, group, threads, start = 0, 1, 2, 17, 19
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The program's name comes before them, in parentheses, and may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= start {
		return processEntry{}, false
	}
	// A process shows as a zombie when its first thread has ended, though others may go on.
	e := processEntry{process: process{PID: pid}, zombie: fields[state] == "Z" && fields[threads] == "1"}
	e.parent, _ = strconv.Atoi(fields[parent])
	e.group, _ = strconv.Atoi(fields[group])
	e.Start, _ = strconv.ParseInt(fields[start], 10, 64)
	return e, true
}
