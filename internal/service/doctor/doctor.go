// Package doctor checks an installation, and says what to do about what is wrong.
package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"infergate/ent/delivery"
	"infergate/ent/deployment"
	"infergate/ent/webhook"
	"infergate/internal/capacity"
	"infergate/internal/fault"
	"infergate/internal/platform"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	checkTimeout = 10 * time.Second
	slowQuery    = 50 * time.Millisecond
	// mostSkew is well below the ten seconds for which an instance's claim on a budget lasts.
	mostSkew = 2 * time.Second
	// lowDiskBytes is about what a small model takes.
	lowDiskBytes = 2 << 30
)

type check func(context.Context, service.Reader) []fault.Finding

// Examine runs all checks at once. Those of the machine are of the instance that answers.
func Examine(ctx context.Context, deps service.Deps) ([]fault.Finding, error) {
	r, err := service.Read(ctx, deps, service.AdminRight("check the installation"))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	checks := []check{checkDatabase, checkDisk, checkKey}
	for _, group := range r.Config.Groups {
		checks = append(checks, checkGroup(group.Name))
	}
	checks = append(checks, checkDeployments, checkWebhooks)
	found := make([][]fault.Finding, len(checks))
	var all sync.WaitGroup
	for i, check := range checks {
		all.Go(func() { found[i] = check(ctx, r) })
	}
	all.Wait()
	return slices.Concat(found...), nil
}

func one(severity fault.Severity, subject, format string, args ...any) []fault.Finding {
	return []fault.Finding{fault.Found(severity, subject, format, args...)}
}

func checkDatabase(ctx context.Context, r service.Reader) []fault.Finding {
	if !r.Store.Shared() {
		return one(fault.Fine, "database", "SQLite, in the data directory. It serves one instance, and `infergate backup` copies it.")
	}
	var version string
	var clock time.Time
	var took time.Duration
	for range 2 { // the first may have to connect
		began := time.Now()
		err := store.Scan(ctx, r.DB, "SELECT current_setting('server_version'), clock_timestamp()", nil, func(rows store.Rows) error { return rows.Scan(&version, &clock) })
		if took = time.Since(began); err != nil {
			return one(fault.Failure, "database", "PostgreSQL does not answer (%v). Inference goes on, but nothing can change until it does.", err)
		}
	}
	findings := one(fault.Fine, "database", "PostgreSQL %s answers in %s.", version, took.Round(100*time.Microsecond))
	if took > slowQuery {
		findings = one(fault.Worry, "database", "PostgreSQL takes %s to answer, and each change holds the write lock for several of those. Move it closer.", took.Round(time.Millisecond))
	}
	if skew := time.Since(clock).Abs(); skew > mostSkew+took {
		return append(findings, fault.Found(fault.Failure, "clock", "This instance and the database are %s apart, which upsets expiries and budgets. Run NTP on both.", skew.Round(time.Second)))
	}
	return append(findings, fault.Found(fault.Fine, "clock", "This instance agrees with the database."))
}

func checkDisk(ctx context.Context, r service.Reader) []fault.Finding {
	usage, err := disk.UsageWithContext(ctx, r.Config.DataDir)
	switch {
	case err != nil:
		return one(fault.Failure, "disk", "The data directory cannot be read (%v). Check its mount.", err)
	case usage.Free < lowDiskBytes:
		return one(fault.Worry, "disk", "Only %d MiB are free in the data directory. Free some, or keep fewer captures and files.", usage.Free>>20)
	}
	return one(fault.Fine, "disk", "%d GiB are free in the data directory.", usage.Free>>30)
}

func checkKey(ctx context.Context, r service.Reader) []fault.Finding {
	const subject = "encryption key"
	switch state, err := r.Store.KeyState(ctx); {
	case err != nil:
		return nil // the check of the database says so
	case state == store.KeyWaiting:
		return one(fault.Worry, subject, "Its rotation begins once every instance has the new key and the previous one. Restart those that lack them.")
	case state == store.KeyRotating:
		return one(fault.Worry, subject, "It is being rotated. Keep the previous key until that is done.")
	case r.Config.PreviousEncryptionKey != "":
		return one(fault.Fine, subject, "Its rotation is done. Remove the previous key, and keep that only with the earlier backups.")
	}
	return one(fault.Fine, subject, "It opens every secret. Keep a copy with the backups.")
}

func checkGroup(name string) check {
	return func(ctx context.Context, r service.Reader) (findings []fault.Finding) {
		if examiner, ok := r.Platforms[name].(platform.Examiner); ok {
			findings = examiner.Examine(ctx)
		}
		if lister, ok := r.Platforms[name].(platform.Lister); ok {
			findings = append(findings, describeDevices(lister.Inventory(ctx)))
		}
		for i := range findings {
			findings[i].Subject = fmt.Sprintf("group %s: %s", name, findings[i].Subject)
		}
		return findings
	}
}

func describeDevices(inventory platform.Inventory) fault.Finding {
	if inventory.Nodes == nil {
		return fault.Found(fault.Worry, "devices", "%s", inventory.Unknown)
	}
	totals := capacity.Slots{}
	for _, node := range inventory.Nodes {
		totals.Add(node.Slots, 1)
	}
	var devices []string
	for _, slot := range slices.Sorted(maps.Keys(totals)) {
		if slot != spec.SlotMemory && slot != spec.SlotCPU {
			devices = append(devices, fmt.Sprintf("%d %s", totals[slot]/1000, slot))
		}
	}
	if len(devices) == 0 {
		return fault.Found(fault.Fine, "devices", "None is known, so models run on the CPU. If there are GPUs, check their driver or device plugin.")
	}
	return fault.Found(fault.Fine, "devices", "It has %s.", strings.Join(devices, ", "))
}

func checkDeployments(ctx context.Context, r service.Reader) []fault.Finding {
	names, _ := r.DB.Deployment.Query().Where(deployment.StatusIn(spec.Failed, spec.Degraded)).Order(deployment.ByName()).Select(deployment.FieldName).Strings(ctx)
	if len(names) == 0 {
		return nil
	}
	return one(fault.Worry, "deployments", "These are FAILED or DEGRADED: %s. `infergate describe NAME` says why.", service.ListNames(names))
}

func checkWebhooks(ctx context.Context, r service.Reader) []fault.Finding {
	names, _ := r.DB.Delivery.Query().Where(delivery.NextAttemptAtNotNil(), delivery.AttemptsGT(0)).QueryWebhook().Select(webhook.FieldName).Strings(ctx)
	if len(names) == 0 {
		return nil
	}
	return one(fault.Worry, "webhooks", "These fail to take their events: %s. `infergate webhook deliveries NAME` says why.", service.ListNames(names))
}
