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

	"infergate/ent"
	"infergate/ent/secret"
	"infergate/internal/deployer"
)

// vault holds what is derived from the encryption key.
type vault struct {
	cipher  cipher.AEAD
	signing []byte
}

func newVault(key string) (vault, error) {
	if key == "" {
		return vault{}, errors.New("the store needs an encryption key")
	}
	keys, err := hkdf.Key(sha256.New, []byte(key), nil, "infergate store", 64)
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

func (v vault) open(sealed []byte, label string) (string, error) {
	value, err := v.cipher.Open(nil, nil, sealed, []byte(label))
	return string(value), err
}

func secretLabel(project uuid.UUID, name string) string {
	return project.String() + "/" + name
}

// Seal encrypts the value of a project's secret.
func (s *Store) Seal(project uuid.UUID, name, value string) []byte {
	return s.vault.seal(value, secretLabel(project, name))
}

// Credential returns the API key of a deployment's replicas. It is derived, so that only its hash is stored.
func (s *Store) Credential(deployment uuid.UUID) string {
	mac := hmac.New(sha256.New, s.vault.signing)
	mac.Write(deployment[:])
	return "igk_" + hex.EncodeToString(mac.Sum(nil))
}

// SecretValues returns what the templates of a deployment's revisions refer to, as deployer.Desired.Secrets.
func (s *Store) SecretValues(ctx context.Context, d *ent.Deployment, revisions []*ent.Revision) (map[string]string, error) {
	values := map[string]string{}
	var names []string
	for _, r := range revisions {
		names = append(names, r.Secrets...)
		if r.Credentials {
			values[deployer.CredentialKey] = s.Credential(d.ID)
		}
	}
	if len(names) == 0 {
		return values, nil
	}
	secrets, err := s.client.Secret.Query().Where(secret.ProjectID(d.ProjectID), secret.NameIn(names...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read secrets: %w", err)
	}
	for _, row := range secrets {
		if values[deployer.SecretKey(row.Name)], err = s.vault.open(row.Sealed, secretLabel(row.ProjectID, row.Name)); err != nil {
			return nil, fmt.Errorf("decrypt the secret %q: %w", row.Name, err)
		}
	}
	return values, nil
}
