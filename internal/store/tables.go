package store

import (
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Deployments are the served models.
var Deployments = &Table[ent.Deployment]{
	name: "deployments", noun: "deployment",
	load:     loader(func(c *ent.Client) *ent.DeploymentQuery { return c.Deployment.Query() }),
	identify: func(d *ent.Deployment) identity { return identity{d.ID, d.ID, d.ProjectID} },
	visible:  byProject("deployments.project_id"),
	named:    "deployments.live",
	ended:    ending{status: string(spec.Destroyed), field: "destroyedAt"},
	orders: map[string]sortKey[ent.Deployment]{
		"NAME":           by("name", func(d *ent.Deployment) string { return d.Name }),
		"CREATED_AT":     by("created_at", func(d *ent.Deployment) time.Time { return d.CreatedAt }),
		"UPDATED_AT":     by("updated_at", func(d *ent.Deployment) time.Time { return d.UpdatedAt }),
		"DESTROYED_AT":   by("destroyed_at", func(d *ent.Deployment) *time.Time { return d.DestroyedAt }),
		"STATUS":         by("status", func(d *ent.Deployment) string { return string(d.Status) }),
		"DOMAIN":         by("domain_name", func(d *ent.Deployment) string { return d.DomainName }),
		"PROJECT":        by("project_name", func(d *ent.Deployment) string { return d.ProjectName }),
		"RESOURCE_GROUP": by("resource_group", func(d *ent.Deployment) *string { return d.ResourceGroup }),
		"TAG":            by("least_tag", func(d *ent.Deployment) *string { return d.LeastTag }),
	},
}

// Deployments' filter refers to the table itself, and to replicas, whose filter refers back.
func init() {
	Deployments.fields = fields{
		"id":            operators(column("deployments.id"), ids(Deployments)),
		"name":          operators(column("deployments.name"), texts),
		"model":         operators(latestModel, texts),
		"status":        operators(column("deployments.status"), texts),
		"openToPublic":  bare(column("deployments.public"), numbers),
		"tags":          operators(anyItem("deployments.tags"), texts),
		"endpointUrl":   operators(endpointURL, texts),
		"domainName":    operators(column("deployments.domain_name"), texts),
		"projectId":     operators(column("deployments.project_id"), ids(Projects)),
		"resourceGroup": operators(nullable("deployments.resource_group"), texts),
		"createdUserId": operators(column("deployments.created_user_id"), ids(nil)),
		"createdAt":     operators(column("deployments.created_at"), times),
		"destroyedAt":   operators(nullable("deployments.destroyed_at"), times),
		"hasReplica":    hasReplica,
	}
}

func latestModel(c *compiler, compare func(fragment) fragment) fragment {
	return clause("EXISTS (SELECT 1 FROM revisions WHERE revisions.id = deployments.latest_revision_id AND ?)", nullable("revisions.model")(c, compare))
}

func endpointURL(c *compiler, compare func(fragment) fragment) fragment {
	return compare(clause("(CAST(? AS TEXT) || '/d/' || CAST(deployments.id AS TEXT))", c.view.publicURL))
}

func hasReplica(c *compiler, at fault.Path, value any) fragment {
	condition := c.compile(Replicas.fields, at, as[Filter](c, at, value))
	if condition.text == "" {
		return condition
	}
	return clause("EXISTS (SELECT 1 FROM replicas WHERE replicas.deployment_id = deployments.id AND replicas.status <> 'TERMINATED' AND ?)", condition)
}

// Policies are the deployments again, by the IDs of their strategies.
var Policies = &Table[ent.Deployment]{
	name: "deployments", noun: "policy", idColumn: "policy_id", load: Deployments.load, visible: Deployments.visible,
	identify: func(d *ent.Deployment) identity { return identity{d.PolicyID, d.ID, d.ProjectID} },
	ended:    Deployments.ended,
	fields:   fields{"deploymentId": bare(column("deployments.id"), ids(Deployments))},
	orders:   Deployments.orders,
}

// Revisions are what replicas run.
var Revisions = &Table[ent.Revision]{
	name: "revisions", noun: "revision",
	load:     loader(func(c *ent.Client) *ent.RevisionQuery { return c.Revision.Query() }),
	identify: func(r *ent.Revision) identity { return identity{r.ID, r.DeploymentID, r.ProjectID} },
	visible:  byProject("revisions.project_id"),
	fields: fields{
		"deploymentId":   bare(column("revisions.deployment_id"), ids(Deployments)),
		"revisionNumber": operators(column("revisions.number"), numbers),
		"imageId":        operators(nullable("revisions.image_id"), ids(nil)),
		"modelVfolderId": operators(nullable("revisions.model_folder_id"), ids(Folders)),
		"resourceGroup":  operators(column("revisions.resource_group"), texts),
		"clusterMode":    operators(column("revisions.cluster_mode"), texts),
		"createdAt":      operators(column("revisions.created_at"), times),
	},
	orders: map[string]sortKey[ent.Revision]{
		"REVISION_NUMBER":      by("number", func(r *ent.Revision) int { return r.Number }),
		"CREATED_AT":           by("created_at", func(r *ent.Revision) time.Time { return r.CreatedAt }),
		"RESOURCE_GROUP":       by("resource_group", func(r *ent.Revision) string { return r.ResourceGroup }),
		"CLUSTER_MODE":         by("cluster_mode", func(r *ent.Revision) string { return string(r.ClusterMode) }),
		"RUNTIME_VARIANT_NAME": by("engine", func(r *ent.Revision) string { return r.Engine }),
	},
}

// Replicas are pods and processes, running or ended.
var Replicas = &Table[ent.Replica]{
	name: "replicas", noun: "replica",
	load:     loader(func(c *ent.Client) *ent.ReplicaQuery { return c.Replica.Query() }),
	identify: func(r *ent.Replica) identity { return identity{r.ID, r.DeploymentID, r.ProjectID} },
	visible:  byProject("replicas.project_id"),
	ended:    ending{status: string(spec.Terminated)},
	fields: fields{
		"deploymentId":  bare(column("replicas.deployment_id"), ids(Deployments)),
		"revisionId":    operators(nullable("replicas.revision_id"), ids(nil)),
		"role":          bare(column("replicas.role"), texts),
		"status":        operators(column("replicas.status"), texts),
		"healthStatus":  operators(column("replicas.health"), texts),
		"trafficStatus": operators(column("replicas.traffic"), texts),
		"createdAt":     operators(column("replicas.created_at"), times),
	},
	orders: map[string]sortKey[ent.Replica]{
		"CREATED_AT":    by("created_at", func(r *ent.Replica) time.Time { return r.CreatedAt }),
		"ID":            by("id", func(r *ent.Replica) uuid.UUID { return r.ID }),
		"STATUS":        by("status", func(r *ent.Replica) string { return string(r.Status) }),
		"TRAFFIC_RATIO": by("traffic_ratio", func(r *ent.Replica) float64 { return r.TrafficRatio }),
	},
}

// Routes are the replicas that have not ended.
var Routes = &Table[ent.Replica]{
	name: "replicas", noun: "route", load: Replicas.load, identify: Replicas.identify, visible: Replicas.visible,
	only: "replicas.status NOT IN ('TERMINATED', 'FAILED_TO_START')",
	fields: fields{
		"deploymentId":  Replicas.fields["deploymentId"],
		"status":        bare(column("replicas.status"), texts),
		"healthStatus":  bare(column("replicas.health"), texts),
		"trafficStatus": bare(column("replicas.traffic"), texts),
	},
	orders: Replicas.orders,
}

// Rules are the autoscaling rules.
var Rules = &Table[ent.Rule]{
	name: "rules", noun: "autoscaling rule",
	load:     loader(func(c *ent.Client) *ent.RuleQuery { return c.Rule.Query() }),
	identify: func(r *ent.Rule) identity { return identity{r.ID, r.DeploymentID, r.ProjectID} },
	visible:  byProject("rules.project_id"),
	fields: fields{
		"deploymentId":    bare(column("rules.deployment_id"), ids(Deployments)),
		"metricSource":    bare(column("rules.metric_source"), texts),
		"metricName":      operators(column("rules.metric_name"), texts),
		"createdAt":       operators(column("rules.created_at"), times),
		"lastTriggeredAt": operators(nullable("rules.last_triggered_at"), times),
	},
	orders: map[string]sortKey[ent.Rule]{
		"CREATED_AT":        by("created_at", func(r *ent.Rule) time.Time { return r.CreatedAt }),
		"LAST_TRIGGERED_AT": by("last_triggered_at", func(r *ent.Rule) *time.Time { return r.LastTriggeredAt }),
	},
}

// Events are the deployments' history.
var Events = &Table[ent.Event]{
	name: "events", noun: "event",
	load:     loader(func(c *ent.Client) *ent.EventQuery { return c.Event.Query() }),
	identify: func(e *ent.Event) identity { return identity{e.ID, e.DeploymentID, e.ProjectID} },
	visible:  byProject("events.project_id"),
	fields: fields{
		"deploymentId": bare(column("events.deployment_id"), ids(Deployments)),
		"reason":       operators(column("events.reason"), texts),
		"warning":      bare(column("events.warning"), numbers),
		"createdAt":    operators(column("events.created_at"), times),
	},
	orders: byAge(func(e *ent.Event) time.Time { return e.CreatedAt }),
}

// byAge is the orders of a table that has only the default one.
func byAge[T any](createdAt func(*T) time.Time) map[string]sortKey[T] {
	return map[string]sortKey[T]{"CREATED_AT": by("created_at", createdAt)}
}
