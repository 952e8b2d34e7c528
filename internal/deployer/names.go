package deployer

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// maxSlug makes a prefix at most 24 characters. With the longest component's name, a Service's name is then at its
// limit of 63. A LeaderWorkerSet's name stays well under the 51 characters at which its workers fail to start.
const maxSlug = 15

// CredentialKey is the key in Desired.Secrets of the API key that includeCredentials gives a replica.
const CredentialKey = "credential"

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Prefix returns what begins the names of a deployment's objects: a slug of its name, and the random
// tail of its ID.
func Prefix(name string, id uuid.UUID) string {
	return slug(name, maxSlug) + "-" + hex.EncodeToString(id[12:])
}

// slug returns a DNS label that resembles name.
func slug(name string, most int) string {
	s := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), "-")
	switch {
	case s == "":
		s = "model"
	case s[0] <= '9':
		s = "m" + s
	}
	return strings.TrimRight(s[:min(len(s), most)], "-")
}

// SecretKey returns the key in Desired.Secrets of a project secret.
func SecretKey(name string) string {
	sum := sha256.Sum256([]byte(name))
	return slug(name, 32) + "." + hex.EncodeToString(sum[:8])
}

// secretName names the Secret that holds Desired.Secrets.
func (o Owner) secretName() string {
	return o.Prefix + "-secrets"
}

// labels are on everything that the deployment owns.
func (o Owner) labels() map[string]string {
	return map[string]string{LabelInstallation: o.Installation.String(), LabelDeployment: o.Deployment.String()}
}

func (in Input) workloadName(role spec.ReplicaRole) string {
	suffix := strings.ToLower(string(role))
	switch {
	case in.External && role == spec.RoleAggregate:
		return in.Owner.Prefix + "-engine"
	case in.External:
		return in.Owner.Prefix + "-" + suffix
	case role == spec.RoleAggregate:
		return fmt.Sprintf("%s-r%d", in.Owner.Prefix, in.Number)
	}
	return fmt.Sprintf("%s-r%d-%s", in.Owner.Prefix, in.Number, suffix)
}
