package platform

import (
	"context"
	"slices"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"infergate/internal/capacity"
)

// Lister is a platform that can tell which devices it has. It works without Run.
type Lister interface {
	// Inventory may be some seconds old.
	Inventory(ctx context.Context) Inventory
}

// Inventory is the nodes that take new replicas.
type Inventory struct {
	// Nodes is nil if they cannot be told.
	Nodes []Node
	// Unknown says what cannot be told, and why.
	Unknown string
	// Late is true if the platform has not answered this time, so that Nodes are those of an earlier time, if any.
	Late bool
}

// Node is a machine.
type Node struct {
	Name string
	// Slots has its devices, and whatever else its replicas take turns at.
	Slots capacity.Slots
	// Held has what pods hold of those, by their deployments. Nil stands for all that are not this installation's.
	Held map[uuid.UUID]capacity.Slots
	// DeviceBytes is the memory of each device, or 0.
	DeviceBytes int64

	Labels map[string]string
	Taints []corev1.Taint
}

// Takes reports whether a pod's node selector and tolerations let it run on the node.
func (n Node) Takes(pod corev1.PodSpec) bool {
	keepsOut := func(taint corev1.Taint) bool {
		// Clusters add the toleration of a taint that is named after a device which the pod asks for.
		_, asked := pod.Containers[0].Resources.Limits[corev1.ResourceName(taint.Key)]
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !asked && !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == "" || t.Key == taint.Key) && (t.Effect == "" || t.Effect == taint.Effect) && (t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
		})
	}
	return labels.SelectorFromSet(pod.NodeSelector).Matches(labels.Set(n.Labels)) && !slices.ContainsFunc(n.Taints, keepsOut)
}
