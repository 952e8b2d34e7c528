package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

func TestTheEncryptionKeyIsRotatedUnderLoadAndThroughAKill(t *testing.T) {
	t.Parallel()
	const secrets = 60 // which take more than one write
	oldKey, newKey := strings.Repeat("old-", 10), strings.Repeat("new-", 10)
	onlyOld := harness.Env("INFERGATE_ENCRYPTION_KEY="+oldKey, "INFERGATE_PREVIOUS_ENCRYPTION_KEY=")
	both := harness.Env("INFERGATE_ENCRYPTION_KEY="+newKey, "INFERGATE_PREVIOUS_ENCRYPTION_KEY="+oldKey)
	onlyNew := harness.Env("INFERGATE_ENCRYPTION_KEY="+newKey, "INFERGATE_PREVIOUS_ENCRYPTION_KEY=")
	a := startInstance(t, harness.Postgres(), onlyOld)
	b, pager := a.Peer(), newReceiver(terminalAt(t, a), "pager")

	// A request gets its answer only if the instance can read the provider's key.
	outside := harness.Start(t)
	outside.Deploy("outside")
	var models []string
	addModel := func(s *harness.Server) {
		name := fmt.Sprint("model-", len(models))
		s.AddProvider(name, outside.URL+"/v1", outside.Key)
		s.ApplyModel(name, object{"providerId": name, "model": "outside"})
		models = append(models, name)
	}
	for range secrets {
		addModel(a)
	}

	// The instances get the new key one at a time, and each must read what the other writes meanwhile.
	load := a.StartLoad(models[0], 4, 8)
	b.Restart(both)
	addModel(a)
	addModel(b)
	findings, _, _ := terminalAt(t, b).run("doctor")
	assert.Regexp(t, "encryption key +WARNING .*every instance", findings)
	load.Await(20)
	load.Finish()

	// With the webhook's row locked, the rotation stops half-way.
	db := a.SQL()
	lock, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = lock.Exec(`SELECT 1 FROM webhooks FOR UPDATE`)
	require.NoError(t, err)
	load = b.StartLoad(models[0], 4, 8)
	a.Restart(both)
	harness.Eventually(t, func() error {
		return db.QueryRow(`SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE 'UPDATE "webhooks"%'`).Scan(new(int))
	})
	load.Await(20)
	load.Finish()
	a.Kill()
	b.Kill()
	require.NoError(t, lock.Rollback())
	require.ErrorContains(t, a.Launch(onlyNew), "being rotated")
	require.ErrorContains(t, a.Launch(onlyOld), "another encryption key")

	a.Restart(both)
	load = a.StartLoad(models[0], 4, 8)
	harness.Eventually(t, func() error {
		return db.QueryRow(`SELECT 1 FROM installations WHERE retiring_key_checks IS NULL`).Scan(new(int))
	})
	b.Restart(onlyNew)
	load.Await(20)
	load.Finish()
	a.Stop()

	terminalAt(t, b).ok("webhook test pager")
	pager.await("webhook.test")
	for _, model := range models {
		_, err := b.Chat(t.Context(), harness.Prompt{Model: model})
		assert.NoError(t, err, model)
	}
}
