schema: [schema.graphqls, graph/federation.graphqls]
exec:
  filename: graph/generated/generated.go
  package: generated
model:
  filename: graph/generated/models.go
  package: generated
# Resolvers and models are written by hand. A type that is not listed below has the same name in graph/model.
autobind: [infergate/graph/model]
# A tag with omitzero is not understood, so such fields are listed.
struct_tag: json
omit_root_models: true
omit_complexity: true
skip_mod_tidy: true
skip_validation: true

models:
  # Scalars
  ID: {model: [github.com/99designs/gqlgen/graphql.ID, infergate/graph/scalar.UUID]}
  JSON: {model: [infergate/graph/scalar.Object, infergate/graph/scalar.Any]}
  _Service: {model: github.com/99designs/gqlgen/plugin/federation/fedruntime.Service}
  _Any: {model: github.com/99designs/gqlgen/graphql.Map}
  DateTime: {model: infergate/graph/scalar.DateTime}
  Decimal: {model: infergate/graph/scalar.Decimal}
  Int64: {model: infergate/graph/scalar.Int64}
  Quantity: {model: infergate/graph/scalar.Quantity}

  # Enums
  DeploymentStatus: {model: infergate/internal/spec.DeploymentStatus}
  RoutingMode: {model: infergate/internal/spec.RoutingMode}
  ClusterMode: {model: infergate/internal/spec.ClusterMode}
  MountPermission: {model: infergate/internal/spec.MountPermission}
  TrialSource: {model: infergate/internal/spec.TrialSource}
  TrialVerdict: {model: infergate/internal/spec.TrialVerdict}
  RolloutPhase: {model: infergate/internal/spec.RolloutPhase}
  DeploymentStrategyType: {model: infergate/internal/spec.StrategyType}
  ReplicaRole: {model: infergate/internal/spec.ReplicaRole}
  ReplicaStatus: {model: infergate/internal/spec.ReplicaStatus}
  HealthStatus: {model: infergate/internal/spec.HealthStatus}
  TrafficStatus: {model: infergate/internal/spec.TrafficStatus}
  AutoScalingMetricSource: {model: infergate/internal/spec.MetricSource}
  CallerRole: {model: infergate/internal/spec.CallerRole}
  Priority: {model: infergate/internal/spec.Priority}
  BudgetPeriod: {model: infergate/internal/spec.BudgetPeriod}
  UsageDimension: {model: infergate/internal/traffic/usage.Dimension}
  RevisionStanding: {model: infergate/internal/rollout.Standing}
  DocumentKind: {model: infergate/internal/service/documents.Kind}
  FindingSeverity: {model: infergate/internal/fault.Severity}
  PlanAction: {model: infergate/internal/service/deployments.Action}
  ResourceGroupPlatform: {model: github.com/99designs/gqlgen/graphql.String}

  # Inputs that are stored
  CreateDeploymentInput:
    model: infergate/internal/spec.Deployment
    fields:
      networkAccess: {fieldName: Network}
      defaultDeploymentStrategy: {fieldName: Strategy}
      initialRevision: {fieldName: Revision}
      autoScalingRules: {fieldName: Rules}
      sourceRef: {fieldName: Source}
  ModelDeploymentMetadataInput: {model: infergate/internal/spec.Metadata}
  ModelDeploymentNetworkAccessInput:
    model: infergate/internal/spec.Network
    fields:
      openToPublic: {fieldName: Public}
      preferredDomainName: {fieldName: Host}
  BasicAuthInput: {model: infergate/internal/spec.BasicAuth}
  SourceRefInput: {model: infergate/internal/spec.SourceRef}
  DeploymentOptionsInput: {model: infergate/internal/spec.OptionsInput}
  CaptureOptionsInput: {model: infergate/internal/spec.Capture}
  CreateRevisionInput:
    model: infergate/internal/spec.Revision
    fields:
      revisionPresetId: {fieldName: PresetID}
      modelMountConfig: {fieldName: ModelMount}
      modelRuntimeConfig: {fieldName: Runtime}
      resourceConfig: {fieldName: Resources}
      clusterConfig: {fieldName: Cluster}
      modelDefinition: {fieldName: Definition}
  ImageInput: {model: infergate/internal/spec.Image}
  ModelRuntimeConfigInput:
    model: infergate/internal/spec.Runtime
    fields:
      runtimeVariantId: {fieldName: Variant}
      inferenceRuntimeConfig: {fieldName: Flags}
  LoraAdapterInput: {model: infergate/internal/spec.Adapter}
  EnvironmentVariablesInput: {model: infergate/internal/spec.Environ}
  EnvironmentVariableEntryInput: {model: infergate/internal/spec.Variable}
  ResourceConfigInput:
    model: infergate/internal/spec.Resources
    fields:
      resourceGroup: {fieldName: Group}
      resourceSlots: {fieldName: Slots}
      resourceOpts: {fieldName: Opts}
  ResourceGroupInput: {model: infergate/internal/spec.GroupRef}
  ResourceSlotInput: {model: infergate/internal/spec.Slots}
  ResourceSlotEntryInput: {model: infergate/internal/spec.Slot}
  ResourceOptsInput: {model: infergate/internal/spec.ResourceOpts}
  ResourceOptsEntryInput: {model: infergate/internal/spec.ResourceOpt}
  ClusterConfigInput: {model: infergate/internal/spec.Cluster}
  ModelMountConfigInput:
    model: infergate/internal/spec.ModelMount
    fields:
      vfolderId: {fieldName: FolderID}
      mountDestination: {fieldName: Destination}
  ExtraVFolderMountInput:
    model: infergate/internal/spec.Mount
    fields:
      mountDestination: {fieldName: Destination}
      mountPerm: {fieldName: Permission}
  ModelDefinitionInput: {model: infergate/internal/spec.Definition}
  ModelConfigInput: {model: infergate/internal/spec.ModelConfig}
  ModelServiceConfigInput: {model: infergate/internal/spec.Service}
  PreStartActionInput: {model: infergate/internal/spec.PreStartAction}
  ModelHealthCheckInput: {model: infergate/internal/spec.HealthCheck}
  ModelMetadataInput: {model: infergate/internal/spec.ModelMetadata}
  PrefillInput:
    model: infergate/internal/spec.Prefill
    fields:
      modelRuntimeConfig: {fieldName: Runtime}
      resourceConfig: {fieldName: Resources}
      clusterConfig: {fieldName: Cluster}
  ComponentInput: {model: infergate/internal/spec.Component}
  DeploymentStrategyInput:
    model: infergate/internal/spec.Strategy
    fields:
      rollingUpdate: {fieldName: Rolling}
  RollingUpdateConfigInput: {model: infergate/internal/spec.RollingUpdate}
  IntOrPercentInput: {model: infergate/internal/spec.IntOrPercent}
  BlueGreenConfigInput: {model: infergate/internal/spec.BlueGreenConfig}
  CanaryConfigInput: {model: infergate/internal/spec.CanaryConfig}
  CanaryStepInput: {model: infergate/internal/spec.CanaryStep}
  RolloutGuardInput: {model: infergate/internal/spec.Guard}
  TrialInput: {model: infergate/internal/spec.Trial}
  ScalingInput: {model: infergate/internal/spec.Scaling}
  ScalingScheduleInput: {model: infergate/internal/spec.Schedule}
  AutoScalingRuleInput: {model: infergate/internal/spec.Rule}
  PriceInput: {model: infergate/internal/spec.PriceInput}
  BudgetInput: {model: infergate/internal/spec.Budget}

  # Inputs of one mutation
  ScaleDeploymentInput: {model: infergate/internal/service/deployments.Scale}
  ReplaceDeploymentOptionsInput: {model: infergate/internal/service/deployments.NewOptions}
  UpsertDeploymentPolicyInput: {model: infergate/internal/service/deployments.Policy}
  AddRevisionInput: {model: infergate/internal/service/deployments.NewRevision}
  AddRevisionOptions: {model: infergate/internal/service/deployments.RevisionOptions}
  ActivateRevisionInput: {model: infergate/internal/service/deployments.Activation}
  SetEnvironmentInput: {model: infergate/internal/service/deployments.Environment}
  UpdateRouteTrafficStatusInput: {model: infergate/internal/service/deployments.TrafficSwitch}
  CreateAutoScalingRuleInput: {model: infergate/internal/service/deployments.NewRule}
  CreateAccessTokenInput: {model: infergate/internal/service/identity.NewToken}
  UpsertRevisionPresetInput: {model: infergate/internal/service/catalog.Preset}
  CreateVFolderInput: {model: infergate/internal/service/catalog.NewFolder}
  SetProjectSecretInput: {model: infergate/internal/service/catalog.Secret}
  CreateProjectInput: {model: infergate/internal/service/identity.NewProject}
  CreateApiKeyInput: {model: infergate/internal/service/identity.NewKey}
  VirtualModelInput: {model: infergate/internal/service/models.VirtualModel}
  ModelTargetInput: {model: infergate/internal/service/models.Target}
  ProviderInput: {model: infergate/internal/service/models.Provider}
  ProjectInput: {model: infergate/internal/service/identity.Project}
  LockProjectSecretInput: {model: infergate/internal/service/catalog.Lock}
  WebhookInput: {model: infergate/internal/service/webhooks.Input}
  DocumentInput: {model: infergate/internal/service/documents.Input}
  AddToSetInput: {model: infergate/internal/service/documents.Addition}
  UpdateProjectInput: {model: infergate/graph/model.ProjectUpdate}
  UpdateDeploymentInput: {model: infergate/graph/model.DeploymentUpdate}
  UpdateAutoScalingRuleInput: {model: infergate/graph/model.RuleUpdate}
  UpdateAccessTokenInput: {model: infergate/graph/model.TokenUpdate}
  UpdateApiKeyInput: {model: infergate/graph/model.KeyUpdate}
  DeploymentIdInput: {model: infergate/graph/model.Ref}
  RestartReplicaInput: {model: infergate/graph/model.Ref}
  WebhookIdInput: {model: infergate/graph/model.Ref}
  DeleteByIdInput: {model: infergate/graph/model.Ref}
  DeleteByIdsInput: {model: infergate/graph/model.Refs}
  SyncReplicaInput: {model: infergate/graph/model.Sync}

  # Filters and orders are data, which the store turns into SQL
  DeploymentFilter: {model: "map[string]interface{}"}
  DeploymentStatusFilter: {model: "map[string]interface{}"}
  RevisionFilter: {model: "map[string]interface{}"}
  DeploymentPolicyFilter: {model: "map[string]interface{}"}
  ReplicaFilter: {model: "map[string]interface{}"}
  RouteFilter: {model: "map[string]interface{}"}
  ReplicaStatusFilter: {model: "map[string]interface{}"}
  HealthStatusFilter: {model: "map[string]interface{}"}
  TrafficStatusFilter: {model: "map[string]interface{}"}
  AutoScalingRuleFilter: {model: "map[string]interface{}"}
  AccessTokenFilter: {model: "map[string]interface{}"}
  RequestCaptureFilter: {model: "map[string]interface{}"}
  DeploymentEventFilter: {model: "map[string]interface{}"}
  VirtualModelFilter: {model: "map[string]interface{}"}
  ProviderFilter: {model: "map[string]interface{}"}
  BatchFilter: {model: "map[string]interface{}"}
  AuditEventFilter: {model: "map[string]interface{}"}
  WebhookFilter: {model: "map[string]interface{}"}
  NameFilter: {model: "map[string]interface{}"}
  StringFilter: {model: "map[string]interface{}"}
  UUIDFilter: {model: "map[string]interface{}"}
  IntFilter: {model: "map[string]interface{}"}
  DateTimeFilter: {model: "map[string]interface{}"}
  NullableDateTimeFilter: {model: "map[string]interface{}"}
  DeploymentOrder: {model: infergate/internal/store/query.Order}
  RevisionOrder: {model: infergate/internal/store/query.Order}
  ReplicaOrder: {model: infergate/internal/store/query.Order}
  RouteOrder: {model: infergate/internal/store/query.Order}
  AutoScalingRuleOrder: {model: infergate/internal/store/query.Order}
  AccessTokenOrder: {model: infergate/internal/store/query.Order}
  VirtualModelOrder: {model: infergate/internal/store/query.Order}
  ProviderOrder: {model: infergate/internal/store/query.Order}
  BatchOrder: {model: infergate/internal/store/query.Order}
  AuditEventOrder: {model: infergate/internal/store/query.Order}
  WebhookOrder: {model: infergate/internal/store/query.Order}
  AuditEventOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  WebhookOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  DeploymentOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  RevisionOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  ReplicaOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  RouteOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  AutoScalingRuleOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  AccessTokenOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  VirtualModelOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  ProviderOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  BatchOrderField: {model: github.com/99designs/gqlgen/graphql.String}
  OrderDirection: {model: infergate/internal/store/query.Direction}

  # Values
  SourceRef: {model: infergate/internal/spec.SourceRef}
  DeploymentOptions: {model: infergate/internal/spec.Options}
  CaptureOptions: {model: infergate/internal/spec.Capture}
  EnvironmentVariableEntry: {model: infergate/internal/spec.Variable}
  ComponentStatus: {model: infergate/internal/spec.ComponentStatus}
  RollingUpdateConfig: {model: infergate/internal/spec.RollingUpdate}
  IntOrPercent: {model: infergate/internal/spec.IntOrPercent}
  BlueGreenConfig: {model: infergate/internal/spec.BlueGreenConfig}
  CanaryConfig: {model: infergate/internal/spec.CanaryConfig}
  CanaryStep: {model: infergate/internal/spec.CanaryStep}
  TrialSettings: {model: infergate/internal/spec.Trial}
  TrialPair: {model: infergate/ent.TrialSample}
  RolloutGuard: {model: infergate/internal/spec.Guard}
  Scaling: {model: infergate/internal/spec.Scaling, fields: {priority: {fieldName: DevicePriority}}}
  ScalingSchedule: {model: infergate/internal/spec.Schedule}
  FieldChange: {model: infergate/internal/spec.Change}
  DeploymentWarning: {model: infergate/internal/fault.Warning}
  ResourceSlotEntry: {model: infergate/internal/deployer.Amount}
  Viewer: {model: infergate/internal/access.Caller, fields: {projects: {resolver: true}}}
  DeploymentPlan: {model: infergate/internal/service/deployments.Plan, fields: {memory: {resolver: true}}}
  DeploymentActivity: {model: infergate/internal/traffic.Activity}
  Finding: {model: infergate/internal/fault.Finding}
  ExportedDocument: {model: infergate/internal/service/documents.Thing}
  SetMember: {model: infergate/internal/service/documents.Thing}
  WebhookDelivery: {model: infergate/ent.Delivery}
  MemoryEstimate: {model: infergate/internal/fit.Estimate}
  SlotUse: {model: infergate/internal/allocator.SlotUse}
  SlotHolder: {model: infergate/internal/allocator.Holder}
  LogLine: {model: infergate/internal/service/logs.Line}
  UsagePoint: {model: infergate/internal/traffic/usage.Point}
  UsageRow: {model: infergate/internal/traffic/usage.Row}
  Price: {model: infergate/internal/spec.Price}
  NetworkAccess: {fields: {sharedWith: {resolver: true}}}
  _Entity: {model: infergate/graph/model.Node}
  ApiKeyPayload: {model: infergate/graph/model.KeyPayload}
  CreateApiKeyPayload: {model: infergate/graph/model.CreateAPIKeyPayload}

  # Rows
  ModelDeployment: {model: infergate/graph/model.Deployment}
  ModelRevision: {model: infergate/graph/model.Revision}
  ModelReplica: {model: infergate/graph/model.Replica}
  AutoScalingRule: {model: infergate/graph/model.Rule}
  DeploymentPolicy: {model: infergate/graph/model.Policy}
  DeploymentEvent: {model: infergate/graph/model.Event}
  RevisionPreset: {model: infergate/graph/model.Preset}
  ContainerImage: {model: infergate/graph/model.Image}
  VFolder: {model: infergate/graph/model.Folder}
  ProjectSecret: {model: infergate/graph/model.Secret}
  ApiKey: {model: infergate/graph/model.Key, fields: {models: {resolver: true}, budget: {resolver: true}}}
  AccessToken: {fields: {budget: {resolver: true}}}
  Project: {fields: {budget: {resolver: true}, quota: {resolver: true}}}
  VirtualModel: {fields: {targets: {resolver: true}, sharedWith: {resolver: true}}}
  RequestCapture: {model: infergate/graph/model.Capture}
  ModelDeploymentConnection: {model: infergate/graph/model.DeploymentConnection}
  ModelDeploymentEdge: {model: infergate/graph/model.DeploymentEdge}
  ModelRevisionConnection: {model: infergate/graph/model.RevisionConnection}
  ModelRevisionEdge: {model: infergate/graph/model.RevisionEdge}
  ModelReplicaConnection: {model: infergate/graph/model.ReplicaConnection}
  ModelReplicaEdge: {model: infergate/graph/model.ReplicaEdge}
  AutoScalingRuleConnection: {model: infergate/graph/model.RuleConnection}
  AutoScalingRuleEdge: {model: infergate/graph/model.RuleEdge}
  DeploymentPolicyConnection: {model: infergate/graph/model.PolicyConnection}
  DeploymentPolicyEdge: {model: infergate/graph/model.PolicyEdge}
  DeploymentEventConnection: {model: infergate/graph/model.EventConnection}
  DeploymentEventEdge: {model: infergate/graph/model.EventEdge}
  RevisionPresetConnection: {model: infergate/graph/model.PresetConnection}
  RevisionPresetEdge: {model: infergate/graph/model.PresetEdge}
  ContainerImageConnection: {model: infergate/graph/model.ImageConnection}
  ContainerImageEdge: {model: infergate/graph/model.ImageEdge}
  VFolderConnection: {model: infergate/graph/model.FolderConnection}
  VFolderEdge: {model: infergate/graph/model.FolderEdge}
  ProjectSecretConnection: {model: infergate/graph/model.SecretConnection}
  ProjectSecretEdge: {model: infergate/graph/model.SecretEdge}
  ApiKeyConnection: {model: infergate/graph/model.KeyConnection}
  ApiKeyEdge: {model: infergate/graph/model.KeyEdge}
  RequestCaptureConnection: {model: infergate/graph/model.CaptureConnection}
  RequestCaptureEdge: {model: infergate/graph/model.CaptureEdge}
