// Package upkeep runs the server's recurring chores.
package upkeep

import (
	"context"
	"log/slog"
	"time"
)

// Repeat does work at once, and again after each pause, until ctx ends. Of failures in a row it logs only the first, with the message.
func Repeat(ctx context.Context, pause time.Duration, log *slog.Logger, message string, work func(context.Context) error) {
	for failing := false; ; {
		err := work(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.WarnContext(ctx, message, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
