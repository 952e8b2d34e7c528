package server

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	reserveFile  = "reserve"
	reserveBytes = 8 << 20
	// The disk counts as full below fullBytes of free space, until it has roomyBytes again.
	fullBytes  = 1 << 20
	roomyBytes = 4 * reserveBytes
	diskPause  = time.Second
)

// disk keeps a file in the data directory, and deletes it when the disk is full. The space lets the server record
// what happens to replicas, and take the mutations that stop or delete things.
type disk struct {
	dir  string
	log  *slog.Logger
	full atomic.Bool
	// low is true if the last check found no room.
	low bool
}

func (d *disk) run(ctx context.Context) {
	for tick := time.Tick(diskPause); ; d.check() {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (d *disk) check() {
	var stat syscall.Statfs_t
	if syscall.Statfs(d.dir, &stat) != nil || stat.Blocks == 0 {
		return
	}
	path := filepath.Join(d.dir, reserveFile)
	free, wasLow := stat.Bavail*uint64(stat.Bsize), d.low
	d.low = free < fullBytes
	switch {
	case d.low && wasLow: // by now, what filled the disk has most likely failed, and will not take the reserve too
		_ = os.Remove(path)
		if !d.full.Swap(true) {
			d.log.Error("the disk is full; free some space, or changes will soon be refused", "data-dir", d.dir)
		}
	case free >= roomyBytes:
		if info, err := os.Stat(path); err != nil || info.Size() < reserveBytes {
			// Zeros might be compressed away. Without the file, the server only has less warning.
			noise := make([]byte, reserveBytes)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			_ = os.WriteFile(path, noise, 0o600)
		}
		if d.full.Swap(false) {
			d.log.Info("the disk has room again", "data-dir", d.dir)
		}
	}
}
