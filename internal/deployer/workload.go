// Package deployer turns a revision into pod templates, and those into Kubernetes objects. It is pure:
// the same values always give the same objects, on either platform.
package deployer

import (
	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/spec"
)

// The labels by which Infergate finds what it owns. Nothing without the first two is ever touched.
const (
	LabelInstallation = "infergate.dev/installation"
	LabelDeployment   = "infergate.dev/deployment"
	LabelRevision     = "infergate.dev/revision"
	LabelRole         = "infergate.dev/role"
)

const (
	// MainContainer is the container that runs the engine.
	MainContainer = "main"
	// ServingPort is the name of its port for requests. On a local group the number may be 0: the
	// platform then picks a free port. Either way the variable PORT holds it.
	ServingPort = "http"
	// SelfProgram, as the first word of a command on a local group, stands for the running binary.
	SelfProgram = "infergate"
	// AnnotationInstall on a pod template says how to install the program that it runs.
	AnnotationInstall = "infergate.dev/install"
	// AnnotationHealthyStatus on a pod template is the one HTTP status that its probes accept. Without
	// it, any from 200 to 399 passes.
	AnnotationHealthyStatus = "infergate.dev/healthy-status"
)

// Owner is the deployment that objects belong to. Nothing in it changes when the deployment is renamed.
type Owner struct {
	Installation uuid.UUID
	Deployment   uuid.UUID
	// Prefix begins the name of each object.
	Prefix string
	// Namespace is empty on a local group.
	Namespace string
}

// Template is how one role of one revision runs. It is stored with the revision and never rendered
// again, so that no upgrade of Infergate restarts a replica.
type Template struct {
	// Name is that of the workload, and begins the names of its replicas.
	Name string                 `json:"name"`
	Role spec.ReplicaRole       `json:"role"`
	Pod  corev1.PodTemplateSpec `json:"pod"`
}

// Workload is a template, and how many replicas of it are to exist.
type Workload struct {
	Template
	Revision uuid.UUID
	Count    int
}

// Desired is all that one deployment is to have on its platform.
type Desired struct {
	Owner     Owner
	Workloads []Workload
	// Secrets has the values that the templates' secretKeyRefs refer to, by key.
	Secrets map[string]string
}
