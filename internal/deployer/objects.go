package deployer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"infergate/internal/spec"
)

// servicePort is where a deployment's Service takes requests.
const servicePort = 80

// fields are an object's content, other than its kind and metadata. They may hold Kubernetes' own types.
type fields = map[string]any

// objectList collects a deployment's objects.
type objectList struct {
	Desired
	objects []*unstructured.Unstructured
	err     error
}

// Objects returns a deployment's Kubernetes objects, labelled, in the order in which to apply them.
func Objects(d Desired) ([]*unstructured.Unstructured, error) {
	l := objectList{Desired: d}
	if len(d.Workloads) > 0 {
		l.addSecret()
		l.addService(d.Owner.Prefix, nil, union(d.Owner.labels(), map[string]string{LabelServes: "true"}),
			corev1.ServicePort{Name: ServingPort, Port: servicePort, TargetPort: intstr.FromString(ServingPort)})
	}
	for _, w := range d.Workloads {
		l.addWorkload(w)
	}
	l.addComponents()
	return l.objects, l.err
}

// add appends an object. What it returns may still be changed.
func (l *objectList) add(apiVersion, kind, name string, labels map[string]string, content fields) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	data, err := json.Marshal(content)
	if err == nil {
		err = json.Unmarshal(data, &u.Object)
	}
	if err != nil {
		l.err = errors.Join(l.err, fmt.Errorf("render %s %s: %w", kind, name, err))
	}
	u.SetAPIVersion(apiVersion)
	u.SetKind(kind)
	u.SetName(name)
	u.SetLabels(union(labels, l.Owner.labels()))
	u.SetNamespace(l.Owner.Namespace)
	l.objects = append(l.objects, u)
	return u
}

func (l *objectList) addSecret() {
	if len(l.Secrets) == 0 {
		return
	}
	data := map[string][]byte{}
	for key, value := range l.Secrets {
		data[key] = []byte(value)
	}
	l.add("v1", "Secret", l.Owner.secretName(), nil, fields{"type": corev1.SecretTypeOpaque, "data": data})
}

func (l *objectList) addService(name string, labels, selector map[string]string, ports ...corev1.ServicePort) {
	for i := range ports {
		ports[i].Protocol = corev1.ProtocolTCP
	}
	l.add("v1", "Service", name, labels, fields{"spec": corev1.ServiceSpec{Selector: selector, Ports: ports}})
}

func (l *objectList) addWorkload(w Workload) {
	labels := map[string]string{LabelRole: string(w.Role), LabelRevision: w.Revision.String()}
	selector := union(l.Owner.labels(), labels)
	labelled := func(pod corev1.PodTemplateSpec) corev1.PodTemplateSpec {
		pod.Labels = union(pod.Labels, l.Owner.labels(), labels)
		return pod
	}
	body := fields{"replicas": w.Count}
	if w.External {
		// The count is never applied: server-side apply would make Infergate its owner, and reset it once it is left out.
		delete(body, "replicas")
		delete(selector, LabelRevision)
	}
	if w.Worker != nil {
		// Workers start with their leader, which cannot turn ready without them.
		body["startupPolicy"] = "LeaderCreated"
		body["leaderWorkerTemplate"] = fields{
			"size":           w.Size,
			"restartPolicy":  "RecreateGroupOnPodRestart",
			"leaderTemplate": labelled(w.Pod),
			"workerTemplate": labelled(*w.Worker),
		}
		if w.External {
			body["rolloutStrategy"] = fields{"type": "RollingUpdate", "rollingUpdateConfiguration": fields{"maxSurge": 1, "maxUnavailable": 0}}
		}
		l.add("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", w.Name, labels, fields{"spec": body})
		return
	}
	body["selector"], body["template"] = metav1.LabelSelector{MatchLabels: selector}, labelled(w.Pod)
	// Infergate's controller enforces the deadline, so Kubernetes must not call a slow load a failure.
	body["progressDeadlineSeconds"] = spec.MaxTimeoutSeconds
	if w.External {
		body["strategy"] = appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromString("25%")), MaxUnavailable: new(intstr.FromInt32(0))},
		}
	}
	l.add("apps/v1", "Deployment", w.Name, labels, fields{"spec": body})
}

// Manifests returns a deployment's objects as YAML. Its Secret has the keys that the pods use, and no value.
func Manifests(d Desired) (string, error) {
	d.Secrets = map[string]string{}
	for _, w := range d.Workloads {
		for _, key := range w.SecretKeys(d.Owner) {
			d.Secrets[key] = ""
		}
	}
	objects, err := Objects(d)
	if err != nil {
		return "", err
	}
	documents := make([]fields, len(objects))
	for i, u := range objects {
		documents[i] = u.Object
	}
	return writeYAML(documents)
}

// SecretKeys returns the keys of Desired.Secrets that the template's pods refer to, in order.
func (t Template) SecretKeys(owner Owner) (keys []string) {
	for _, c := range slices.Concat(t.Pod.Spec.Containers, value(t.Worker).Spec.Containers) {
		for _, v := range c.Env {
			if ref := value(v.ValueFrom).SecretKeyRef; ref != nil && ref.Name == owner.secretName() {
				keys = append(keys, ref.Key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// RedactManifests returns manifests with spec.Hidden for the value of each variable.
func RedactManifests(manifests string) (string, error) {
	var documents []fields
	for decoder := kubeyaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var document spec.Object
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return writeYAML(documents)
		} else if err != nil {
			return "", fmt.Errorf("read manifests: %w", err)
		}
		hideValues("", fields(document))
		documents = append(documents, document)
	}
}

// hideValues changes node, which is the value of the given key or an item of it.
func hideValues(key string, node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			hideValues(key, item)
		}
	case fields:
		if key == "env" && node["value"] != nil {
			node["value"] = spec.Hidden
		}
		for key, inner := range node {
			hideValues(key, inner)
		}
	}
}

func writeYAML(documents []fields) (string, error) {
	written := make([][]byte, len(documents))
	for i, document := range documents {
		var err error
		if written[i], err = yaml.Marshal(document); err != nil {
			return "", fmt.Errorf("write manifests: %w", err)
		}
	}
	return string(bytes.Join(written, []byte("---\n"))), nil
}
