package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/key"
	"infergate/ent/secret"
	"infergate/internal/deployer"
)

func secretLabel(project uuid.UUID, name string) string { return project.String() + "/" + name }

// SealSecret encrypts the value of a project's secret.
func (tx *Tx) SealSecret(ctx context.Context, project uuid.UUID, name, value string) ([]byte, error) {
	return tx.seal(ctx, value, secretLabel(project, name))
}

// Unseal decrypts a project's secret.
func (s *Store) Unseal(secret *ent.Secret) (string, error) {
	value, _, err := s.keys.open(secret.Sealed, secretLabel(secret.ProjectID, secret.Name))
	if err != nil {
		return "", fmt.Errorf("decrypt the secret %q: %w", secret.Name, err)
	}
	return value, nil
}

// Endpoint is what is secret of a webhook.
type Endpoint struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// SealEndpoint encrypts that of the webhook with this ID.
func (tx *Tx) SealEndpoint(ctx context.Context, webhook uuid.UUID, e Endpoint) ([]byte, error) {
	text, _ := json.Marshal(e) // it has only strings
	return tx.seal(ctx, string(text), webhook.String())
}

// Endpoint decrypts a webhook's.
func (s *Store) Endpoint(webhook *ent.Webhook) (e Endpoint, _ error) {
	text, _, err := s.keys.open(webhook.Sealed, webhook.ID.String())
	if err != nil {
		return e, fmt.Errorf("decrypt the webhook %q: %w", webhook.Name, err)
	}
	return e, json.Unmarshal([]byte(text), &e)
}

// ReplicasUserPrefix begins the user name of the replicas' API key. The deployment's prefix follows it.
const ReplicasUserPrefix = "replicas of "

// ReplicasUser returns the user of the API key that a deployment's replicas get.
func ReplicasUser(d *ent.Deployment) string { return ReplicasUserPrefix + d.Prefix }

func (v vault) replicasKey(id uuid.UUID) string { return "igk_" + v.sign(id) }

// NewReplicasKey returns the text for a new API key of replicas. It is derived from the key's ID, so that only its hash is stored.
func (tx *Tx) NewReplicasKey(ctx context.Context, id uuid.UUID) (string, error) {
	v, err := tx.vault(ctx)
	return v.replicasKey(id), err
}

// ReplicasKeyText returns that text again, or "" if the API key is not one of replicas.
func (s *Store) ReplicasKeyText(row *ent.Key) string {
	if text, _, err := s.keys.open(row.Sealed, row.ID.String()); err == nil {
		return text
	}
	for _, v := range s.keys {
		if text := v.replicasKey(row.ID); Hash(text) == row.Hash {
			return text
		}
	}
	return ""
}

// ReplicasKey returns the API key that a deployment's replicas get, or nil if there is none.
func (s *Store) ReplicasKey(ctx context.Context, client *ent.Client, d *ent.Deployment) (*ent.Key, error) {
	named, err := client.Key.Query().Where(key.ProjectID(d.ProjectID), key.UserName(ReplicasUser(d))).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the replicas' key: %w", err)
	}
	for _, row := range named {
		if s.ReplicasKeyText(row) != "" {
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
			values[deployer.CredentialKey] = s.ReplicasKeyText(row)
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
