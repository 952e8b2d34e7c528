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
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/key"
	"infergate/ent/secret"
	"infergate/internal/deployer"
)

// vault holds what is derived from the encryption key.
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

// Unseal decrypts a project's secret.
func (s *Store) Unseal(secret *ent.Secret) (string, error) {
	value, err := s.vault.open(secret.Sealed, secretLabel(secret.ProjectID, secret.Name))
	if err != nil {
		return "", fmt.Errorf("decrypt the secret %q: %w", secret.Name, err)
	}
	return value, nil
}

// Hash returns what is stored of an access token or an API key. They are long, so a fast hash will do.
func Hash(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return hex.EncodeToString(sum[:])
}

// Credential returns the text of the replicas' API key with this ID. It is derived, so that only its hash is stored.
func (s *Store) Credential(id uuid.UUID) string {
	mac := hmac.New(sha256.New, s.vault.signing)
	mac.Write(id[:])
	return "igk_" + hex.EncodeToString(mac.Sum(nil))
}

// ReplicasUserPrefix begins the user name of the replicas' API key. The deployment's prefix follows it.
const ReplicasUserPrefix = "replicas of "

// ReplicasUser returns the user of the API key that a deployment's replicas get.
func ReplicasUser(d *ent.Deployment) string { return ReplicasUserPrefix + d.Prefix }

// ReplicasKey returns the API key that a deployment's replicas get, or nil if there is none.
func (s *Store) ReplicasKey(ctx context.Context, client *ent.Client, d *ent.Deployment) (*ent.Key, error) {
	named, err := client.Key.Query().Where(key.ProjectID(d.ProjectID), key.UserName(ReplicasUser(d))).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the replicas' key: %w", err)
	}
	for _, row := range named {
		if row.Hash == Hash(s.Credential(row.ID)) {
			return row, nil
		}
	}
	return nil, nil
}

// SecretValues returns what the templates of a deployment's revisions refer to, as deployer.Desired.Secrets.
func (s *Store) SecretValues(ctx context.Context, d *ent.Deployment, revisions []*ent.Revision) (map[string]string, error) {
	values := map[string]string{}
	var names []string
	for _, r := range revisions {
		names = append(names, r.Secrets...)
	}
	if slices.ContainsFunc(revisions, func(r *ent.Revision) bool { return r.Credentials }) {
		row, err := s.ReplicasKey(ctx, s.client, d)
		if err != nil {
			return nil, err
		}
		// A deleted deployment has none, while its replicas drain.
		values[deployer.CredentialKey] = ""
		if row != nil {
			values[deployer.CredentialKey] = s.Credential(row.ID)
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
		if values[deployer.SecretKey(row.Name)], err = s.Unseal(row); err != nil {
			return nil, err
		}
	}
	return values, nil
}
