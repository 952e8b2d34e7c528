package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"infergate/internal/capacity"
	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/spec"
)

const (
	// inventoryLasts is how long a reading of all nodes and pods is used. It is made only while somebody waits or looks.
	inventoryLasts   = 10 * time.Second
	inventoryTimeout = 10 * time.Second
	// deviceMemoryLabel is in MiB. NVIDIA's GPU feature discovery sets it.
	deviceMemoryLabel = "nvidia.com/gpu.memory"
)

type inventoryCache struct {
	reading singleflight.Group

	mu     sync.Mutex
	last   platform.Inventory
	readAt time.Time
}

// Inventory implements [platform.Lister].
func (p *Platform) Inventory(ctx context.Context) platform.Inventory {
	c := &p.inventory
	c.mu.Lock()
	last, fresh := c.last, time.Since(c.readAt) < inventoryLasts
	c.mu.Unlock()
	if fresh {
		return last
	}
	select {
	case result := <-c.reading.DoChan("", func() (any, error) {
		read := p.readInventory()
		c.mu.Lock()
		defer c.mu.Unlock()
		if read.Late {
			read.Nodes = c.last.Nodes
		}
		c.last, c.readAt = read, time.Now()
		return read, nil
	}):
		return result.Val.(platform.Inventory)
	case <-ctx.Done():
		last.Unknown, last.Late = "The cluster is slow to list its nodes and pods.", true
		return last
	}
}

func (p *Platform) readInventory() platform.Inventory {
	ctx, cancel := context.WithTimeout(context.Background(), inventoryTimeout)
	defer cancel()
	var nodes corev1.NodeList
	if err := p.listAll(ctx, "nodes", "", &nodes); err != nil {
		return platform.Inventory{Unknown: "How many devices the cluster has is unknown: " + explainList("nodes", err), Late: !apierrors.IsForbidden(err)}
	}
	inventory, byName := platform.Inventory{Nodes: []platform.Node{}}, map[string]platform.Node{}
	for _, node := range nodes.Items {
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		if devices := devicesIn(node.Status.Allocatable); ready && !node.Spec.Unschedulable && len(devices) > 0 {
			mebibytes, _ := strconv.ParseInt(node.Labels[deviceMemoryLabel], 10, 32)
			byName[node.Name] = platform.Node{
				Name: node.Name, Slots: devices, Held: map[uuid.UUID]capacity.Slots{}, DeviceBytes: mebibytes << 20, Labels: node.Labels, Taints: node.Spec.Taints,
			}
			inventory.Nodes = append(inventory.Nodes, byName[node.Name])
		}
	}
	if len(byName) > 0 {
		if err := p.addHeld(ctx, byName); err != nil {
			inventory.Unknown = "What other programs' pods hold is unknown: " + explainList("pods in all namespaces", err)
		}
	}
	return inventory
}

func (p *Platform) addHeld(ctx context.Context, nodes map[string]platform.Node) error {
	// Only these fields are kept, as a cluster's pods are many.
	var list struct {
		Items []struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct {
				NodeName   string
				Containers []struct{ Resources corev1.ResourceRequirements }
			}
		}
	}
	err := p.listAll(ctx, "pods", "status.phase!=Succeeded,status.phase!=Failed", &list)
	for _, pod := range list.Items {
		held, labels, owner := nodes[pod.Spec.NodeName].Held, pod.Metadata.Labels, uuid.Nil
		if held == nil {
			continue
		}
		if labels[deployer.LabelInstallation] == p.installation.String() && labels[deployer.LabelComponent] == "" {
			owner, _ = uuid.Parse(labels[deployer.LabelDeployment])
		}
		if held[owner] == nil {
			held[owner] = capacity.Slots{}
		}
		for _, c := range pod.Spec.Containers {
			held[owner].Add(devicesIn(c.Resources.Limits), 1)
		}
	}
	return err
}

// listAll reads from the API server's cache.
func (p *Platform) listAll(ctx context.Context, resource, fields string, into any) error {
	body, err := p.rest.Get().AbsPath("/api/v1", resource).Param("resourceVersion", "0").Param("fieldSelector", fields).
		SetHeader("Accept", "application/json").Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(body).Decode(into)
}

func explainList(what string, err error) string {
	if apierrors.IsForbidden(err) {
		return fmt.Sprintf("Infergate may not list %s. The chart's rbac.nodes allows that.", what)
	}
	return fmt.Sprintf("it does not list %s now.", what)
}

// devicesIn returns the extended resources, whose names have a domain.
func devicesIn(resources corev1.ResourceList) capacity.Slots {
	devices := capacity.Slots{}
	for name, quantity := range resources {
		if strings.Contains(string(name), "/") && !quantity.IsZero() {
			devices[spec.SlotName(string(name))] = quantity.MilliValue()
		}
	}
	return devices
}
