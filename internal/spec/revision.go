// Package spec has the shapes of what callers ask for, and the pure rules for checking and combining
// them. The same structs are the API's inputs, the layers of a revision and the stored JSON, so their
// JSON names are part of both the API and the data format.
package spec

// Revision is one layer of what a replica runs, or the result of merging them all. What is nil or zero
// is inherited from the layer beneath.
type Revision struct {
	Name              *string    `json:"name,omitzero"`
	PresetID          *string    `json:"revisionPresetId,omitzero"`
	Model             *string    `json:"model,omitzero"`
	ModelVersion      *string    `json:"modelVersion,omitzero"`
	ModelMount        ModelMount `json:"modelMountConfig,omitzero"`
	Image             Image      `json:"image,omitzero"`
	Runtime           Runtime    `json:"modelRuntimeConfig,omitzero"`
	Resources         Resources  `json:"resourceConfig,omitzero"`
	Cluster           Cluster    `json:"clusterConfig,omitzero"`
	Definition        Definition `json:"modelDefinition,omitzero"`
	ExtraMounts       []Mount    `json:"extraMounts,omitzero"`
	PodTemplate       Object     `json:"podTemplate,omitzero"`
	WorkerPodTemplate Object     `json:"workerPodTemplate,omitzero"`
	Prefill           *Prefill   `json:"prefill,omitzero"`
	Unset             []string   `json:"unset,omitzero"`
}

// Image names a container image in one of three ways.
type Image struct {
	ID        *string `json:"id,omitzero"`
	Reference *string `json:"reference,omitzero"`
	Variant   *string `json:"variant,omitzero"`
}

// Runtime chooses the engine and sets it up.
type Runtime struct {
	Variant               *string   `json:"runtimeVariantId,omitzero"`
	ServedModelName       *string   `json:"servedModelName,omitzero"`
	TensorParallelSize    *int      `json:"tensorParallelSize,omitzero"`
	PipelineParallelSize  *int      `json:"pipelineParallelSize,omitzero"`
	DataParallelSize      *int      `json:"dataParallelSize,omitzero"`
	DataParallelSizeLocal *int      `json:"dataParallelSizeLocal,omitzero"`
	MaxModelLen           *int      `json:"maxModelLen,omitzero"`
	GPUMemoryUtilization  *float64  `json:"gpuMemoryUtilization,omitzero"`
	Quantization          *string   `json:"quantization,omitzero"`
	Dtype                 *string   `json:"dtype,omitzero"`
	LoraAdapters          []Adapter `json:"loraAdapters,omitzero"`
	Flags                 Object    `json:"inferenceRuntimeConfig,omitzero"`
	ExtraArgs             []string  `json:"extraArgs,omitzero"`
	HFTokenSecret         *string   `json:"hfTokenSecret,omitzero"`
	EnableWeightReload    *bool     `json:"enableWeightReload,omitzero"`
	PublishKVEvents       *bool     `json:"publishKvEvents,omitzero"`
	Environ               Environ   `json:"environ,omitzero"`
	IncludeCredentials    *bool     `json:"includeCredentials,omitzero"`
}

// Adapter is a LoRA adapter that is served beside the model.
type Adapter struct {
	Name  string `json:"name"`
	Model string `json:"model"`
}

// Environ is a replica's variables. They merge by name.
type Environ struct {
	Entries []Variable `json:"entries"`
}

// Variable has either a value or the name of a project secret.
type Variable struct {
	Name   string  `json:"name"`
	Value  *string `json:"value,omitzero"`
	Secret *string `json:"secret,omitzero"`
}

// Resources says where a replica runs, and what each of its pods holds.
type Resources struct {
	Group             GroupRef     `json:"resourceGroup,omitzero"`
	Machine           *string      `json:"machine,omitzero"`
	Slots             Slots        `json:"resourceSlots,omitzero"`
	Opts              ResourceOpts `json:"resourceOpts,omitzero"`
	Spot              *bool        `json:"spot,omitzero"`
	MaxRuntimeSeconds *int         `json:"maxRuntimeSeconds,omitzero"`
}

// GroupRef names a resource group.
type GroupRef struct {
	Name string `json:"name"`
}

// Slots are amounts of resources. They merge by type.
type Slots struct {
	Entries []Slot `json:"entries"`
}

// Slot is an amount of one resource.
type Slot struct {
	ResourceType string    `json:"resourceType"`
	Quantity     Quantity  `json:"quantity"`
	Request      *Quantity `json:"request,omitzero"`
}

// ResourceOpts are sizes that the scheduler does not count, such as shmem. They merge by name.
type ResourceOpts struct {
	Entries []ResourceOpt `json:"entries"`
}

// ResourceOpt is one of ResourceOpts.
type ResourceOpt struct {
	Name  string   `json:"name"`
	Value Quantity `json:"value"`
}

// Cluster says how many pods make one replica.
type Cluster struct {
	Mode *ClusterMode `json:"mode,omitzero"`
	Size *int         `json:"size,omitzero"`
}

// ModelMount takes the model from a registered folder, or says where to mount it.
type ModelMount struct {
	FolderID       *string `json:"vfolderId,omitzero"`
	Destination    *string `json:"mountDestination,omitzero"`
	DefinitionPath *string `json:"definitionPath,omitzero"`
}

// Mount is a further registered folder that a replica sees.
type Mount struct {
	FolderID    string           `json:"vfolderId"`
	SubPath     *string          `json:"subPath,omitzero"`
	Destination *string          `json:"mountDestination,omitzero"`
	Permission  *MountPermission `json:"mountPerm,omitzero"`
}

// Prefill is how the prefill replicas differ from the decode replicas.
type Prefill struct {
	Runtime           Runtime   `json:"modelRuntimeConfig,omitzero"`
	Resources         Resources `json:"resourceConfig,omitzero"`
	Cluster           Cluster   `json:"clusterConfig,omitzero"`
	PodTemplate       Object    `json:"podTemplate,omitzero"`
	WorkerPodTemplate Object    `json:"workerPodTemplate,omitzero"`
}
