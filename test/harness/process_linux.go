package harness

import (
	"os/exec"
	"syscall"
)

// endWithParent stops the process even if the test times out, when no cleanup runs.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
