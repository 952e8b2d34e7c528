package spec

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"infergate/internal/fault"
)

// Deployment is all that a caller can declare of a deployment.
type Deployment struct {
	Metadata             Metadata     `json:"metadata"`
	Network              Network      `json:"networkAccess,omitzero"`
	Strategy             *Strategy    `json:"defaultDeploymentStrategy,omitzero"`
	ReplicaCount         *int         `json:"replicaCount,omitzero"`
	PrefillReplicaCount  *int         `json:"prefillReplicaCount,omitzero"`
	Revision             *Revision    `json:"initialRevision,omitzero"`
	Scaling              Scaling      `json:"scaling,omitzero"`
	Rules                []Rule       `json:"autoScalingRules,omitzero"`
	Options              OptionsInput `json:"options,omitzero"`
	Components           []Component  `json:"components,omitzero"`
	DisabledComponents   []string     `json:"disabledComponents,omitzero"`
	Source               *SourceRef   `json:"sourceRef,omitzero"`
	Price                *PriceInput  `json:"price,omitzero"`
	AcknowledgedWarnings []string     `json:"acknowledgedWarnings,omitzero"`
}

// Metadata names a deployment and says whose it is.
type Metadata struct {
	Name       *string  `json:"name,omitzero"`
	ProjectID  *string  `json:"projectId,omitzero"`
	DomainName *string  `json:"domainName,omitzero"`
	Tags       []string `json:"tags,omitzero"`
}

// Network says who reaches a deployment, and how.
type Network struct {
	Public     bool       `json:"openToPublic,omitzero"`
	Host       *string    `json:"preferredDomainName,omitzero"`
	Ports      []int      `json:"ports,omitzero"`
	BasicAuth  *BasicAuth `json:"basicAuth,omitzero"`
	SharedWith []string   `json:"sharedWith,omitzero"`
}

// BasicAuth is a login as a caller gives it. What is stored is a Login.
type BasicAuth struct {
	Username       string  `json:"username"`
	Password       string  `json:"password,omitzero"`
	PasswordSecret *string `json:"passwordSecret,omitzero"`
}

// Component asks for a managed component, or a group of them, beside the engines.
type Component struct {
	Name        string `json:"name"`
	Replicas    *int   `json:"replicas,omitzero"`
	ServicePort *int   `json:"servicePort,omitzero"`
	PodTemplate Object `json:"podTemplate,omitzero"`
}

// ComponentStatus is how a component was last seen.
type ComponentStatus struct {
	Name    string  `json:"name"`
	Wanted  int     `json:"wanted"`
	Ready   int     `json:"ready"`
	Message *string `json:"message,omitzero"`
	// Addresses are those of its ready pods, if it takes inference requests.
	Addresses []string `json:"addresses,omitempty"`
}

// SourceRef names the KServe LLMInferenceService that owns a deployment's engines.
type SourceRef struct {
	APIVersion    *string `json:"apiVersion,omitzero"`
	Name          string  `json:"name"`
	Namespace     *string `json:"namespace,omitzero"`
	ResourceGroup *string `json:"resourceGroup,omitzero"`
}

// CleanHost returns a domain name as requests' Host headers are compared with it.
func CleanHost(host string) (string, error) {
	host = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ".")
	if len(validation.IsDNS1123Subdomain(host)) > 0 || strings.Trim(host, "0123456789.") == "" {
		return "", fault.New(fault.BadInput,
			"is %q, but must be a domain name such as llm.example.com, in ASCII, without a scheme, port or path", host)
	}
	return host, nil
}

// ValidatePorts checks a list of further ports to expose.
func ValidatePorts(ports []int) error {
	var p fault.Problems
	for i, port := range ports {
		at := fault.Path("").Index(i)
		checkRange(&p, at, &port, 1, 65535)
		if slices.Index(ports, port) < i {
			p.Add(at, "repeats port %d; list it once", port)
		}
	}
	return p.Err()
}

// Validate checks that the login can be sent in an Authorization header.
func (b BasicAuth) Validate() error {
	var p fault.Problems
	if b.Username == "" || strings.Contains(b.Username, ":") || hasControl(b.Username) {
		p.Add("username", "must not be empty, or hold a colon or a control character")
	}
	if b.Password == "" || hasControl(b.Password) {
		p.Add("password", "must not be empty, or hold a control character; give it, or name a secret that has it in passwordSecret")
	}
	return p.Err()
}

// Validate checks that the reference could name a Kubernetes object.
func (s SourceRef) Validate() error {
	var p fault.Problems
	if len(validation.IsDNS1123Subdomain(s.Name)) > 0 {
		p.Add("name", "is %q, but must be the name of an LLMInferenceService: lower-case letters, digits, - and .", s.Name)
	}
	if s.Namespace != nil && len(validation.IsDNS1123Label(*s.Namespace)) > 0 {
		p.Add("namespace", "is %q, but must be the name of a namespace: lower-case letters, digits and -", *s.Namespace)
	}
	if s.APIVersion != nil {
		version := strings.TrimPrefix(*s.APIVersion, "serving.kserve.io/")
		if !strings.HasPrefix(version, "v") || len(validation.IsDNS1035Label(version)) > 0 {
			p.Add("apiVersion", "is %q, but must be a version of KServe's API, such as serving.kserve.io/v1alpha2", *s.APIVersion)
		}
	}
	return p.Err()
}
