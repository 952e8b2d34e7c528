package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/key"
	"infergate/ent/secret"
	"infergate/ent/webhook"
)

// resealedPerWrite keeps the lock short.
const resealedPerWrite = 50

// KeyState is how far a change of the encryption key has come.
type KeyState int

// The states.
const (
	// KeyInUse means that everything is sealed with this instance's key.
	KeyInUse KeyState = iota
	// KeyWaiting means that everything is sealed with the previous key, and KeyRotating that a part is.
	KeyWaiting
	KeyRotating
)

// KeyFingerprint tells instances whether they have the same encryption key, and gives nothing of it away.
func (s *Store) KeyFingerprint() string { return s.keys[0].sign(uuid.Nil)[:16] }

// KeyState reads it.
func (s *Store) KeyState(ctx context.Context) (KeyState, error) {
	row, err := s.client.Installation.Query().Only(ctx)
	switch {
	case err != nil:
		return KeyInUse, fmt.Errorf("read the key check: %w", err)
	case !s.keys[0].opens(row.KeyCheck, keyCheck):
		return KeyWaiting, nil
	case row.RetiringKeyChecks != nil:
		return KeyRotating, nil
	}
	return KeyInUse, nil
}

// checkKeys refuses an instance that could not open everything.
func (s *Store) checkKeys(row *ent.Installation) error {
	if _, _, err := s.keys.open(row.KeyCheck, keyCheck); err != nil {
		return errors.New("this database was set up with another encryption key; set INFERGATE_ENCRYPTION_KEY to that one, which a first " +
			"start keeps in its data directory. To change the key, give that one as INFERGATE_PREVIOUS_ENCRYPTION_KEY")
	}
	for _, check := range row.RetiringKeyChecks {
		if _, _, err := s.keys.open(check, keyCheck); err != nil {
			return errors.New("the encryption key is being rotated, and some secrets still need the previous one; " +
				"give that as INFERGATE_PREVIOUS_ENCRYPTION_KEY until `infergate doctor` says that it is done")
		}
	}
	return nil
}

// RotateKey seals everything with this instance's key, in small writes. Every other instance must have that key already.
// It can be run again after a failure at any point.
func (s *Store) RotateKey(ctx context.Context, write func(context.Context, func(*Tx) error) error) error {
	current := s.keys[0]
	err := write(ctx, func(tx *Tx) error {
		row, err := tx.Installation.Query().Only(ctx)
		if err != nil || current.opens(row.KeyCheck, keyCheck) {
			return err
		}
		return row.Update().SetRetiringKeyChecks(append(row.RetiringKeyChecks, row.KeyCheck)).SetKeyCheck(current.seal(keyCheck, keyCheck)).Exec(ctx)
	})
	// Whatever is written from now on has the new key, so these lists are complete.
	secrets, err1 := s.client.Secret.Query().IDs(ctx)
	webhooks, err2 := s.client.Webhook.Query().IDs(ctx)
	keys, err3 := s.client.Key.Query().Where(key.UserNameHasPrefix(ReplicasUserPrefix)).IDs(ctx)
	if err := errors.Join(err, err1, err2, err3); err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Concat(secrets, webhooks, keys), resealedPerWrite) {
		if err := write(ctx, func(tx *Tx) error { return tx.reseal(ctx, ids) }); err != nil {
			return err
		}
	}
	return write(ctx, func(tx *Tx) error { return tx.Installation.Update().ClearRetiringKeyChecks().Exec(ctx) })
}

// reseal seals the secrets, webhooks and replicas' keys with these IDs again.
func (tx *Tx) reseal(ctx context.Context, ids []uuid.UUID) error {
	s := tx.store
	secrets, err1 := tx.Secret.Query().Where(secret.IDIn(ids...)).All(ctx)
	webhooks, err2 := tx.Webhook.Query().Where(webhook.IDIn(ids...)).All(ctx)
	keys, err3 := tx.Key.Query().Where(key.IDIn(ids...)).All(ctx)
	errs := []error{err1, err2, err3}
	again := func(sealed []byte, label string) []byte {
		value, _, err := s.keys.open(sealed, label)
		errs = append(errs, err)
		return s.keys[0].seal(value, label)
	}
	for _, row := range secrets {
		sealed := again(row.Sealed, secretLabel(row.ProjectID, row.Name))
		errs = append(errs, row.Update().SetSealed(sealed).Exec(ctx))
	}
	for _, row := range webhooks {
		sealed := again(row.Sealed, row.ID.String())
		errs = append(errs, row.Update().SetSealed(sealed).Exec(ctx))
	}
	for _, row := range keys {
		// Running replicas have this text, which the new key would not derive.
		if text := s.ReplicasKeyText(row); text != "" {
			errs = append(errs, row.Update().SetSealed(s.keys[0].seal(text, row.ID.String())).Exec(ctx))
		}
	}
	return errors.Join(errs...)
}
