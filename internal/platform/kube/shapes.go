package kube

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
)

const (
	shapesKept = 256
	// shapeTTL is how long an accepted shape is not checked again. Only an upgrade or a feature gate changes the answer.
	shapeTTL = time.Minute
)

// shape is a digest of all that the API server validates of a pod template. Many models share one.
type shape [sha256.Size]byte

func shapeOf(owner deployer.Owner, template corev1.PodTemplateSpec) shape {
	t := template.DeepCopy()
	delete(t.Labels, deployer.LabelDeployment)
	delete(t.Labels, deployer.LabelRevision)
	for name, value := range t.Labels {
		if value == owner.Prefix {
			t.Labels[name] = ""
		}
	}
	// Kubernetes takes any text in these.
	for i := range t.Spec.Containers {
		c := &t.Spec.Containers[i]
		c.Command, c.Args = nil, nil
		for j := range c.Env {
			if c.Env[j].ValueFrom == nil {
				c.Env[j].Value = ""
			}
		}
	}
	text, _ := json.Marshal(t) // Kubernetes' own types always marshal.
	return sha256.Sum256(text)
}

// shapes remembers the shapes that the API server has accepted lately, so that a batch of deployments asks it once.
type shapes struct{ accepted *lru.Cache[shape, time.Time] }

func newShapes() shapes {
	accepted, _ := lru.New[shape, time.Time](shapesKept) // It fails only for a size below 1.
	return shapes{accepted}
}

func (s shapes) accept(key shape, now time.Time) { s.accepted.Add(key, now) }

func (s shapes) valid(key shape, now time.Time) bool {
	at, ok := s.accepted.Get(key)
	return ok && now.Sub(at) < shapeTTL
}
