package deployer

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/internal/config"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Input is all that decides how a revision runs.
type Input struct {
	Owner          Owner
	DeploymentName string
	// Number is the revision's number within its deployment.
	Number int
	// Revision is the merged layers, with an image's ID turned into its reference. Build does not repeat
	// what each layer's Validate says, so its result is valid only if every layer is.
	Revision spec.Revision
	Group    config.Group
	// Host is the machine of a local group.
	Host engine.Host
	// NodeFiles are the files that may be mounted from beside the model. See FilesBeside.
	NodeFiles []string
	// Folders has each folder that the revision names, by the vfolderId that it uses.
	Folders   map[string]Folder
	PublicURL string
	// External is true if something else scales the deployment.
	External bool
	// Project keeps what one project downloads apart from others' in the group's model cache.
	Project uuid.UUID
}

// Folder is a registered folder.
type Folder struct {
	Name, URI  string
	Permission spec.MountPermission
}

// Built is a revision that is ready to run.
type Built struct {
	// Spec has every default filled in. Building it again gives the same Spec.
	Spec spec.Revision
	// Templates has one for each role: aggregate, or else decode and then prefill.
	Templates []Template
	Warnings  []fault.Warning
	// Secrets names the project secrets that it uses, in order.
	Secrets []string
	// Credentials is true if it needs the secret under CredentialKey.
	Credentials bool

	// The remaining fields sum the revision up. Model and Image are empty if it has none.
	Engine      string
	Model       string
	Image       string
	ServedName  string
	Adapters    []string
	Slots       []Amount
	ClusterMode spec.ClusterMode
	ClusterSize int
}

// Amount is how much of a resource one pod holds: cores, bytes or devices.
type Amount struct {
	ResourceType string          `json:"resourceType"`
	Quantity     decimal.Decimal `json:"quantity"`
}

// Build resolves a revision and renders its templates. It reports all problems at once, with paths
// that are relative to the revision.
func Build(in Input) (Built, error) {
	role := spec.RoleAggregate
	if in.Revision.Prefill != nil {
		role = spec.RoleDecode
	}
	first := &builder{Input: in, role: role, built: &Built{}}
	first.build()
	if in.Revision.Prefill != nil && first.engine != nil {
		first.buildPrefill()
	}
	if err := first.problems.Err(); err != nil {
		return Built{}, err
	}
	return first.summary(), nil
}

// builder resolves and renders one role of a revision. Its Revision begins as given, and ends resolved.
type builder struct {
	Input
	role spec.ReplicaRole

	engine   *engine.Engine
	files    files
	problems fault.Problems
	// built collects the templates, warnings and secrets of all roles.
	built *Built
}

func (b *builder) build() {
	if !b.resolve() {
		return
	}
	b.check()
	template := b.template()
	b.built.Templates = append(b.built.Templates, template)
	b.review(template)
}

// buildPrefill renders the prefill role from the resolved decode role, so that building the resolved spec
// gives the same templates again.
func (b *builder) buildPrefill() {
	given := *b.Revision.Prefill
	layer := spec.Revision{
		Runtime: given.Runtime, Resources: given.Resources, Cluster: given.Cluster,
		PodTemplate: given.PodTemplate, WorkerPodTemplate: given.WorkerPodTemplate,
	}
	b.checkPrefill(&layer)
	base := AsBase(b.Revision, layer)
	if layer.PodTemplate != nil || layer.Cluster.Size != nil && *layer.Cluster.Size == 1 {
		base.WorkerPodTemplate = nil
	}
	if image := patchedMain(base.PodTemplate).Image; image != "" && layer.PodTemplate != nil {
		base.Image = spec.Image{Reference: &image} // unless prefill's own patch has another
	}
	prefill := &builder{Input: b.Input, role: spec.RolePrefill, built: b.built}
	prefill.Revision = prefill.merge(base, layer)
	prefill.build()

	// A problem that both roles have is reported once.
	said := fieldsOf(b.problems.Err())
	for _, f := range fieldsOf(prefill.problems.Err()) {
		if !slices.Contains(said, f) {
			b.problems.Add(fault.Path("prefill").Field(string(f.Path)), "%s", f.Message)
		}
	}
	if t := b.built.Templates; len(t) == 2 && t[0].Serving.Handover != t[1].Serving.Handover {
		b.problems.Add("prefill.modelRuntimeConfig", "must use the same handshake as the decode replicas")
	}
}

// checkPrefill refuses, and takes out of layer, what the two roles must have in common.
func (b *builder) checkPrefill(layer *spec.Revision) {
	const problem = "must be the same for prefill as for decode: leave it out"
	decode := b.Revision
	if v := layer.Runtime.Variant; v != nil {
		if e, _ := engine.Find(*v); e != b.engine {
			b.problems.Add("prefill.modelRuntimeConfig.runtimeVariantId", problem)
		}
	}
	if name := layer.Runtime.ServedModelName; name != nil && *name != value(decode.Runtime.ServedModelName) {
		b.problems.Add("prefill.modelRuntimeConfig.servedModelName", problem)
	}
	if adapters := layer.Runtime.LoraAdapters; adapters != nil && !slices.Equal(adapters, decode.Runtime.LoraAdapters) {
		b.problems.Add("prefill.modelRuntimeConfig.loraAdapters", problem)
	}
	if name := layer.Resources.Group.Name; name != "" && name != b.Group.Name {
		b.problems.Add("prefill.resourceConfig.resourceGroup", problem)
	}
	layer.Runtime.Variant, layer.Runtime.ServedModelName, layer.Runtime.LoraAdapters = nil, nil, nil
}

func (b *builder) summary() Built {
	built, r := *b.built, b.Revision
	slices.Sort(built.Secrets)
	built.Secrets = slices.Compact(built.Secrets)
	built.Spec = r
	built.Engine = b.engine.Name
	built.Model = value(r.Model)
	if id := r.ModelMount.FolderID; id != nil {
		built.Model = b.Folders[*id].URI
	}
	built.Image = built.Templates[0].Pod.Spec.Containers[0].Image
	built.ServedName = built.Templates[0].Serving.Model
	// The adapters in loraAdapters come first, in their order, and then those that the engine's own flag adds.
	served := built.Templates[0].Serving.Adapters
	for _, a := range r.Runtime.LoraAdapters {
		if served[a.Name] != "" {
			built.Adapters = append(built.Adapters, a.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(served)) {
		if !slices.Contains(built.Adapters, name) {
			built.Adapters = append(built.Adapters, name)
		}
	}
	built.Slots = Amounts(r.Resources.Slots)
	built.ClusterMode, built.ClusterSize = *r.Cluster.Mode, *r.Cluster.Size
	return built
}

// Amounts returns valid slots as numbers.
func Amounts(slots spec.Slots) []Amount {
	amounts := []Amount{}
	for _, slot := range slots.Entries {
		quantity, _ := slot.Quantity.Amount(slot.ResourceType)
		amounts = append(amounts, Amount{slot.ResourceType, quantity})
	}
	return amounts
}

func (b *builder) merge(layers ...spec.Revision) spec.Revision {
	merged, err := spec.Merge(layers...)
	b.problems.Merge("", err)
	return merged
}

// service returns the service of the model that runs, and servicePath its path in the revision.
func (b *builder) service() spec.Service {
	return b.Revision.Definition.Model().Service
}

func (b *builder) servicePath() fault.Path {
	return fault.Path("modelDefinition.models").Index(b.Revision.Definition.Serving()).Field("service")
}

func fieldsOf(err error) []fault.Field {
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return e.Fields
	} else if err != nil {
		return []fault.Field{{Message: err.Error()}}
	}
	return nil
}

// value returns what p points to, or else the zero value.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func isZero(v any) bool {
	return reflect.ValueOf(v).IsZero()
}
