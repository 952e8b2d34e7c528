package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"infergate/internal/engine"
	"infergate/internal/platform"
)

// startProgress follows what a run does until it is ready.
type startProgress struct {
	run run
	// downloads is the folder into which the model comes from Hugging Face. It is empty for any other model.
	downloads string

	began, nextLook time.Time
	stage, shown    string
}

func (k *keeper) followStart(run run) *startProgress {
	now := time.Now()
	// A quick start is over before the first look, and so costs no write.
	s := &startProgress{run: run, began: now, nextLook: now.Add(time.Second)}
	if repository := k.r.Template.Repository; repository != "" {
		env, _ := k.environment(nil)
		s.downloads = filepath.Join(hubCache(env.get), "models--"+strings.ReplaceAll(repository, "/", "--"), "blobs")
	}
	return s
}

// progress says what the run does now, or returns fallback if nothing shows that.
// It looks less and less often, as each new answer is a write.
func (s *startProgress) progress(ctx context.Context, fallback string) string {
	if now := time.Now(); now.After(s.nextLook) {
		s.nextLook = now.Add(min(time.Second+now.Sub(s.began)/60, 10*time.Second))
		s.stage = cmp.Or(engine.Stage(tail(ctx, s.run, platform.ProgressLines)), s.stage)
		s.shown = cmp.Or(downloading(s.downloads, now), s.stage, fallback)
	}
	return s.shown
}

// hubCache returns the folder in which Hugging Face's library keeps models.
func hubCache(variable func(string) string) string {
	caches := cmp.Or(variable("XDG_CACHE_HOME"), filepath.Join(variable("HOME"), ".cache"))
	return cmp.Or(variable("HF_HUB_CACHE"), filepath.Join(cmp.Or(variable("HF_HOME"), filepath.Join(caches, "huggingface")), "hub"))
}

// downloading says how much a folder of downloads holds, if one of them is still growing.
func downloading(folder string, now time.Time) string {
	files, _ := os.ReadDir(folder)
	size, growing := int64(0), false
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue
		}
		// A finished file is named by its hash alone. An unfinished one that has not grown lately was given up.
		unfinished := filepath.Ext(file.Name()) != ""
		if !unfinished || now.Sub(info.ModTime()) < time.Minute {
			size, growing = size+info.Size(), growing || unfinished
		}
	}
	if !growing {
		return ""
	}
	return fmt.Sprintf("%s (%d MiB so far)", engine.Downloading, size>>20)
}
