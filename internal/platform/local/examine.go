package local

import (
	"context"
	"os/exec"
	"strings"

	"infergate/internal/engine"
	"infergate/internal/fault"
)

// Examine implements [platform.Examiner]. It says which engines are installed.
func (p *Platform) Examine(ctx context.Context) []fault.Finding {
	var installed, ways []string
	for _, e := range engine.All() {
		if len(e.Program) == 0 || e.Install == "" {
			continue
		}
		if isInstalled(ctx, e.Program) {
			installed = append(installed, e.Name)
		} else {
			ways = append(ways, "For "+e.Name+", "+e.Install+".")
		}
	}
	if len(installed) == 0 {
		return []fault.Finding{fault.Found(fault.Worry, "engines", "None is on the server's PATH, so only the simulator and commands of your own can run. %s", strings.Join(ways, " "))}
	}
	return []fault.Finding{fault.Found(fault.Fine, "engines", "On the server's PATH: %s.", strings.Join(installed, ", "))}
}

// isInstalled looks for the module of a program that is run as `python3 -m MODULE`, since any machine has Python.
func isInstalled(ctx context.Context, program []string) bool {
	if len(program) == 3 && program[1] == "-m" {
		module, _, _ := strings.Cut(program[2], ".")
		return exec.CommandContext(ctx, program[0], "-c", "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))", module).Run() == nil
	}
	_, err := exec.LookPath(program[0])
	return err == nil
}
