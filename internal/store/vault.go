package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent/installation"
	"infergate/internal/fault"
)

// keyCheck is both the value and the label of what is sealed to tell which key a database uses.
const keyCheck = "key check"

var errOtherKey = errors.New("it was sealed with another encryption key")

// vault holds what is derived from one encryption key.
type vault struct {
	cipher  cipher.AEAD
	signing []byte
}

func newVault(text string) (vault, error) {
	if text == "" {
		return vault{}, errors.New("the store needs an encryption key")
	}
	keys, err := hkdf.Key(sha256.New, []byte(text), nil, "infergate store", 64)
	if err != nil {
		return vault{}, fmt.Errorf("derive keys: %w", err)
	}
	block, err := aes.NewCipher(keys[:32])
	if err != nil {
		return vault{}, fmt.Errorf("derive keys: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return vault{cipher: aead, signing: keys[32:]}, err
}

// seal encrypts a value. It opens only under the same label, so it is useless in another row.
func (v vault) seal(value, label string) []byte {
	return v.cipher.Seal(nil, nil, []byte(value), []byte(label))
}

func (v vault) opens(sealed []byte, label string) bool {
	_, _, err := keyring{v}.open(sealed, label)
	return err == nil
}

func (v vault) sign(id uuid.UUID) string {
	mac := hmac.New(sha256.New, v.signing)
	mac.Write(id[:])
	return hex.EncodeToString(mac.Sum(nil))
}

// keyring has the encryption key, and then the previous one if there is one.
type keyring []vault

func newKeyring(key, previous string) (keyring, error) {
	v, err := newVault(key)
	if err != nil || previous == "" {
		return keyring{v}, err
	}
	old, err := newVault(previous)
	return keyring{v, old}, err
}

// open also returns the vault that has sealed the value.
func (k keyring) open(sealed []byte, label string) (string, vault, error) {
	for _, v := range k {
		if value, err := v.cipher.Open(nil, nil, sealed, []byte(label)); err == nil {
			return string(value), v, nil
		}
	}
	return "", vault{}, errOtherKey
}

// vault returns the one to seal with. That is the previous key's until a rotation begins, since some instances may have no other.
func (tx *Tx) vault(ctx context.Context) (vault, error) {
	row, err := tx.Installation.Query().Select(installation.FieldKeyCheck).Only(ctx)
	if err != nil {
		return vault{}, fmt.Errorf("read the key check: %w", err)
	}
	_, v, err := tx.store.keys.open(row.KeyCheck, keyCheck)
	if err != nil {
		return vault{}, fault.New(fault.Unavailable, "the encryption key has been rotated, and this instance lacks the new one; restart it with that")
	}
	return v, nil
}

func (tx *Tx) seal(ctx context.Context, value, label string) ([]byte, error) {
	v, err := tx.vault(ctx)
	if err != nil {
		return nil, err
	}
	return v.seal(value, label), nil
}

// Hash returns what is stored of an access token or an API key. They are long, so a fast hash will do.
func Hash(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return hex.EncodeToString(sum[:])
}
