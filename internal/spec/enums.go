package spec

// DeploymentStatus sums up a deployment in one word.
type DeploymentStatus string

// The statuses of a deployment.
const (
	Pending    DeploymentStatus = "PENDING"
	Deploying  DeploymentStatus = "DEPLOYING"
	Rescaling  DeploymentStatus = "SCALING"
	Ready      DeploymentStatus = "READY"
	Degraded   DeploymentStatus = "DEGRADED"
	Failed     DeploymentStatus = "FAILED"
	Idle       DeploymentStatus = "IDLE"
	Stopping   DeploymentStatus = "STOPPING"
	Stopped    DeploymentStatus = "STOPPED"
	Destroying DeploymentStatus = "DESTROYING"
	Destroyed  DeploymentStatus = "DESTROYED"
)

// Intent is what callers last asked of a deployment as a whole.
type Intent string

// The intents.
const (
	Run    Intent = "RUN"
	Stop   Intent = "STOP"
	Delete Intent = "DELETE"
)

// ReplicaStatus is where a replica is in its life. Health and the traffic switch are kept apart from it.
type ReplicaStatus string

// The statuses of a replica.
const (
	Provisioning  ReplicaStatus = "PROVISIONING"
	Running       ReplicaStatus = "RUNNING"
	Terminating   ReplicaStatus = "TERMINATING"
	Terminated    ReplicaStatus = "TERMINATED"
	FailedToStart ReplicaStatus = "FAILED_TO_START"
)

// HealthStatus is what a replica's health check last showed.
type HealthStatus string

// The results of a health check.
const (
	NotChecked HealthStatus = "NOT_CHECKED"
	Healthy    HealthStatus = "HEALTHY"
	Unhealthy  HealthStatus = "UNHEALTHY"
)

// TrafficStatus is the caller's switch for a replica's requests.
type TrafficStatus string

// The positions of the switch.
const (
	TrafficActive   TrafficStatus = "ACTIVE"
	TrafficInactive TrafficStatus = "INACTIVE"
)

// ReplicaRole is the part of inference that a replica does.
type ReplicaRole string

// The roles of a replica.
const (
	RoleAggregate ReplicaRole = "AGGREGATE"
	RolePrefill   ReplicaRole = "PREFILL"
	RoleDecode    ReplicaRole = "DECODE"
)

// ClusterMode tells whether a replica has one pod or several.
type ClusterMode string

// The cluster modes.
const (
	SingleNode ClusterMode = "SINGLE_NODE"
	MultiNode  ClusterMode = "MULTI_NODE"
)

// MountPermission is what a replica may do to a folder.
type MountPermission string

// The mount permissions.
const (
	ReadOnly  MountPermission = "READ_ONLY"
	ReadWrite MountPermission = "READ_WRITE"
)

// RoutingMode is how the proxy chooses among replicas.
type RoutingMode string

// The routing modes.
const (
	PrefixAware RoutingMode = "PREFIX_AWARE"
	LeastLoaded RoutingMode = "LEAST_LOADED"
	RoundRobin  RoutingMode = "ROUND_ROBIN"
)

// StrategyType is how one revision takes over from another.
type StrategyType string

// The strategies.
const (
	Rolling   StrategyType = "ROLLING"
	BlueGreen StrategyType = "BLUE_GREEN"
	Canary    StrategyType = "CANARY"
)

// MetricSource is where an autoscaling rule gets its numbers.
type MetricSource string

// The sources of metrics.
const (
	SourceKernel     MetricSource = "KERNEL"
	SourceEngine     MetricSource = "INFERENCE_FRAMEWORK"
	SourceGateway    MetricSource = "GATEWAY"
	SourcePrometheus MetricSource = "PROMETHEUS"
)

// CallerRole is how much a caller may do.
type CallerRole string

// The roles of a caller.
const (
	Admin  CallerRole = "ADMIN"
	Member CallerRole = "MEMBER"
	Viewer CallerRole = "VIEWER"
	// ModelCaller calls models, and nothing else.
	ModelCaller CallerRole = "CALLER"
)

// RolloutPhase is how far a rollout has come.
type RolloutPhase string

// The phases of a rollout.
const (
	Progressing       RolloutPhase = "PROGRESSING"
	AwaitingPromotion RolloutPhase = "AWAITING_PROMOTION"
	RollingBack       RolloutPhase = "ROLLING_BACK"
	Succeeded         RolloutPhase = "SUCCEEDED"
	RolledBack        RolloutPhase = "ROLLED_BACK"
	RolloutFailed     RolloutPhase = "FAILED"
)
