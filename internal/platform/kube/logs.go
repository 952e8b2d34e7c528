package kube

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/platform"
)

// logTimeout bounds a read that does not follow.
const logTimeout = 30 * time.Second

// Logs implements [platform.Platform]. A container that has not run has no lines.
func (p *Platform) Logs(ctx context.Context, owner deployer.Owner, replica uuid.UUID, options platform.LogOptions) (io.ReadCloser, error) {
	list, err := p.podsOf(ctx, owner)
	if err != nil {
		return nil, p.unavailable(err)
	}
	groups := groupPods(list)
	i := slices.IndexFunc(groups, func(g podGroup) bool { return g.id() == replica })
	if i < 0 {
		return nil, fault.New(fault.NotFound, "replica %s has ended", replica)
	}
	g := groups[i]
	if options.Worker < 0 || options.Worker >= g.size() {
		return nil, fault.At(fault.BadInput, "workerIndex", "must be from 0 to %d, as the replica has %d pods", g.size()-1, g.size())
	}
	nothing := io.NopCloser(strings.NewReader(""))
	i = slices.IndexFunc(g, func(pod *corev1.Pod) bool { return workerIndex(pod) == options.Worker })
	if i < 0 {
		return nothing, nil
	}

	cancel := func() {}
	if !options.Follow {
		ctx, cancel = context.WithTimeout(ctx, logTimeout)
	}
	lines, err := p.logRequest(g[i], options.Tail).
		Param("timestamps", strconv.FormatBool(options.Timestamps)).
		Param("previous", strconv.FormatBool(options.Previous)).
		Param("follow", strconv.FormatBool(options.Follow)).
		Stream(ctx)
	if err == nil {
		return logStream{lines, cancel}, nil
	}
	cancel()
	switch {
	case apierrors.IsBadRequest(err):
		return nothing, nil
	case apierrors.IsNotFound(err):
		return nil, fault.New(fault.NotFound, "replica %s has ended", replica)
	default:
		return nil, p.unavailable(err)
	}
}

func (p *Platform) logRequest(pod *corev1.Pod, tail int) *rest.Request {
	return p.rest.Get().AbsPath("/api/v1").Namespace(pod.Namespace).Resource(pods.resource).Name(pod.Name).SubResource("log").
		Param("container", logContainer(pod)).
		Param("tailLines", strconv.Itoa(max(0, tail)))
}

type logStream struct {
	io.ReadCloser
	cancel func()
}

func (l logStream) Close() error {
	defer l.cancel()
	return l.ReadCloser.Close()
}

// logContainer names the container whose output matters: the engine, or an init container that holds it up.
func logContainer(pod *corev1.Pod) string {
	for _, c := range pod.Status.InitContainerStatuses {
		if pod.Status.Phase == corev1.PodPending && !c.Ready {
			return c.Name
		}
	}
	return engineContainer(pod).Name
}

// podsOf lists a deployment's pods, from the cache if there is one.
func (p *Platform) podsOf(ctx context.Context, owner deployer.Owner) ([]*corev1.Pod, error) {
	namespace, selector := owner.Namespace, fmt.Sprintf("%s,%s=%s", p.selector(), deployer.LabelDeployment, owner.Deployment)
	if owner.Source != nil {
		namespace, selector = kserveNamespace(owner), fmt.Sprintf("%s,%s=%s", kserveSelector, labelName, owner.Source.Name)
	} else if cluster, err := p.currentCache(); err == nil {
		if h, err := cluster.ownedIn(namespace); err == nil {
			return h.pods(owner.Deployment), nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	answer, err := p.resource(pods, namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	list := make([]*corev1.Pod, len(answer.Items))
	for i, item := range answer.Items {
		list[i] = new(corev1.Pod)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, list[i]); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// unavailable keeps the cluster's addresses from callers.
func (p *Platform) unavailable(err error) error {
	if apierrors.IsForbidden(err) {
		return fault.New(fault.Unavailable, "to read logs, Infergate needs the RBAC rights to list pods and get pods/log")
	}
	p.log.Warn("cannot read a pod's log", "error", err)
	return fault.New(fault.Unavailable, "the cluster of the resource group %s, or the replica's node, cannot be reached", p.group.Name)
}
