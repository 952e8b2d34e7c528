package kube

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kind is a type of object. A fixed table of them spares us discovery, and its rights.
type kind struct {
	apiVersion, name, resource string
	clusterScoped              bool
	// optional kinds serve only some deployments. One that the cluster lacks, or that we may not list,
	// counts as having no objects.
	optional bool
	// install says where a custom resource comes from.
	install string
}

var (
	pods            = kind{apiVersion: "v1", name: "Pod", resource: "pods"}
	events          = kind{apiVersion: "v1", name: "Event", resource: "events"}
	secrets         = kind{apiVersion: "v1", name: "Secret", resource: "secrets"}
	services        = kind{apiVersion: "v1", name: "Service", resource: "services"}
	deployments     = kind{apiVersion: "apps/v1", name: "Deployment", resource: "deployments"}
	daemonSets      = kind{apiVersion: "apps/v1", name: "DaemonSet", resource: "daemonsets", optional: true}
	roleBindings    = kind{apiVersion: rbacV1, name: "RoleBinding", resource: "rolebindings", optional: true}
	roles           = kind{apiVersion: rbacV1, name: "Role", resource: "roles", optional: true}
	serviceAccounts = kind{apiVersion: "v1", name: "ServiceAccount", resource: "serviceaccounts", optional: true}

	leaderWorkerSets = kind{
		apiVersion: "leaderworkerset.x-k8s.io/v1", name: "LeaderWorkerSet", resource: "leaderworkersets", optional: true,
		install: "LeaderWorkerSet (https://lws.sigs.k8s.io)",
	}
)

const rbacV1 = "rbac.authorization.k8s.io/v1"

// ownedKinds are all that the deployer renders, in the order in which they are pruned: what runs goes
// before what it needs.
var ownedKinds = []kind{
	deployments,
	leaderWorkerSets,
	daemonSets,
	{
		apiVersion: "gateway.networking.k8s.io/v1", name: "HTTPRoute", resource: "httproutes", optional: true,
		install: "the Gateway API (https://gateway-api.sigs.k8s.io)",
	},
	{
		apiVersion: "inference.networking.k8s.io/v1", name: "InferencePool", resource: "inferencepools", optional: true,
		install: "the Gateway API Inference Extension (https://gateway-api-inference-extension.sigs.k8s.io)",
	},
	services,
	secrets,
	{apiVersion: "v1", name: "ConfigMap", resource: "configmaps", optional: true},
	roleBindings,
	roles,
	{apiVersion: rbacV1, name: "ClusterRoleBinding", resource: "clusterrolebindings", optional: true, clusterScoped: true},
	{apiVersion: rbacV1, name: "ClusterRole", resource: "clusterroles", optional: true, clusterScoped: true},
	serviceAccounts,
}

func kindOf(object *unstructured.Unstructured) (kind, error) {
	i := slices.IndexFunc(ownedKinds, func(k kind) bool {
		return k.apiVersion == object.GetAPIVersion() && k.name == object.GetKind()
	})
	if i < 0 {
		return kind{}, fmt.Errorf("cannot manage a %s of %s", object.GetKind(), object.GetAPIVersion())
	}
	return ownedKinds[i], nil
}

func (k kind) gvr() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(k.apiVersion, k.name).GroupVersion().WithResource(k.resource)
}

func (k kind) notInstalled() string {
	return fmt.Sprintf("the cluster has no %s of %s; install %s, which Infergate then finds without a restart",
		k.name, k.apiVersion, k.install)
}
