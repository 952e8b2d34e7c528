package spec

// Definition describes a model and the service that runs it, as a model-definition.yaml does.
type Definition struct {
	Models []ModelConfig `json:"models,omitzero"`
}

// ModelConfig is one model of a Definition. The models of two layers merge by position.
type ModelConfig struct {
	Name      *string       `json:"name,omitzero"`
	ModelPath *string       `json:"modelPath,omitzero"`
	Service   Service       `json:"service,omitzero"`
	Metadata  ModelMetadata `json:"metadata,omitzero"`
}

// Service is how to start a model's server, and how to tell that it is healthy.
type Service struct {
	PreStartActions []PreStartAction `json:"preStartActions,omitzero"`
	StartCommand    []string         `json:"startCommand,omitzero"`
	Args            []string         `json:"args,omitzero"`
	Commands        []string         `json:"commands,omitzero"`
	Shell           *string          `json:"shell,omitzero"`
	Port            *int             `json:"port,omitzero"`
	HealthCheck     HealthCheck      `json:"healthCheck,omitzero"`
}

// PreStartAction is a step that a replica takes before it starts its server.
type PreStartAction struct {
	Action string `json:"action"`
	Args   Object `json:"args"`
}

// HealthCheck has a path or a command. Its times are in seconds.
type HealthCheck struct {
	Path               *string  `json:"path,omitzero"`
	Port               *int     `json:"port,omitzero"`
	Command            []string `json:"command,omitzero"`
	ExpectedStatusCode *int     `json:"expectedStatusCode,omitzero"`
	Interval           *float64 `json:"interval,omitzero"`
	MaxWaitTime        *float64 `json:"maxWaitTime,omitzero"`
	MaxRetries         *int     `json:"maxRetries,omitzero"`
	InitialDelay       *float64 `json:"initialDelay,omitzero"`
}

// ModelMetadata describes a model to people.
type ModelMetadata struct {
	Author       *string  `json:"author,omitzero"`
	Title        *string  `json:"title,omitzero"`
	Version      *string  `json:"version,omitzero"`
	Created      *string  `json:"created,omitzero"`
	LastModified *string  `json:"lastModified,omitzero"`
	Description  *string  `json:"description,omitzero"`
	Task         *string  `json:"task,omitzero"`
	Category     *string  `json:"category,omitzero"`
	Architecture *string  `json:"architecture,omitzero"`
	Framework    []string `json:"framework,omitzero"`
	Label        []string `json:"label,omitzero"`
	License      *string  `json:"license,omitzero"`
	MinResource  Object   `json:"minResource,omitzero"`
}
