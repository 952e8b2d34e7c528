package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/platform"
)

// notStarted says why a run could not begin.
func (k *keeper) notStarted(err error) failure {
	if errors.Is(err, errNoProgram) {
		return failure{problem: "could not be started: " + err.Error(), diagnosis: notInstalled(k.r.Template)}
	}
	return failure{problem: err.Error()}
}

// explain says why a run ended. killedFor is the reason if it was ended for its health.
func (k *keeper) explain(ctx context.Context, run run, ended exit, killedFor string) failure {
	output := tail(ctx, run, engine.OutputLines)
	f := failure{problem: platform.WithLastLines(cmp.Or(killedFor, ended.String()), output)}
	switch {
	case ended.Code == exitNotFound:
		f.diagnosis = notInstalled(k.r.Template)
	case (ended.Code != 0 || ended.Signal != 0) && killedFor == "":
		f.diagnosis = cmp.Or(missingModel(k.r.Template), engine.Diagnose(output))
	}
	return f
}

// notInstalled says how to install the engine. It is empty for a caller's own command, where that is not known.
func notInstalled(t deployer.Template) string {
	if how := t.Pod.Annotations[deployer.AnnotationInstall]; how != "" {
		return fmt.Sprintf("The engine %s is not installed, or not on the server's PATH: %s.", t.Engine(), how)
	}
	return ""
}

// missingModel is empty unless the template loads a file or folder that does not exist.
func missingModel(t deployer.Template) string {
	path := t.Pod.Annotations[deployer.AnnotationModelPath]
	if _, err := os.Stat(path); path != "" && errors.Is(err, fs.ErrNotExist) {
		return engine.NoSuchPath(path)
	}
	return ""
}

// tail returns the end of a run's output, or as much of that as can be read.
func tail(ctx context.Context, run run, lines int) string {
	log := readLog(ctx, run, platform.LogOptions{Tail: lines})
	defer log.Close()
	output, _ := io.ReadAll(log)
	return string(output)
}
