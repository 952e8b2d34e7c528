package query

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
	load:    loader(func(c *ent.Client) *ent.DeploymentQuery { return c.Deployment.Query() }),
	ids:     func(d *ent.Deployment) rowIDs { return rowIDs{d.ID, d.ID, d.ProjectID} },
	visible: byProject("deployments.project_id"),
	named:   "deployments.live",
	ended:   endedRows{status: string(spec.Destroyed), field: "destroyedAt"},
	orders: map[string]sortKey[ent.Deployment]{
		"NAME":               sortBy("name", func(d *ent.Deployment) string { return d.Name }),
		"NAME_IGNORING_CASE": sortIgnoringCase("name", func(d *ent.Deployment) string { return d.Name }),
		"CREATED_AT":         sortBy("created_at", func(d *ent.Deployment) time.Time { return d.CreatedAt }),
		"UPDATED_AT":         sortBy("updated_at", func(d *ent.Deployment) time.Time { return d.UpdatedAt }),
		"DESTROYED_AT":       sortBy("destroyed_at", func(d *ent.Deployment) *time.Time { return d.DestroyedAt }),
		"STATUS":             sortBy("status", func(d *ent.Deployment) string { return string(d.Status) }),
		"DOMAIN":             sortBy("domain_name", func(d *ent.Deployment) string { return d.DomainName }),
		"PROJECT":            sortBy("project_name", func(d *ent.Deployment) string { return d.ProjectName }),
		"RESOURCE_GROUP":     sortBy("resource_group", func(d *ent.Deployment) *string { return d.ResourceGroup }),
		"TAG":                sortBy("least_tag", func(d *ent.Deployment) *string { return d.LeastTag }),
	},
}

// Deployments' filter refers to the table itself, and to replicas, whose filter refers back.
func init() {
	Deployments.fields = fields{
		"id":            operators(column("deployments.id"), compareIDs(Deployments)),
		"name":          operators(column("deployments.name"), compareText),
		"model":         operators(ofLatestRevision("revisions.model"), compareText),
		"engine":        operators(ofLatestRevision("revisions.engine"), compareText),
		"status":        operators(column("deployments.status"), compareText),
		"openToPublic":  direct(column("deployments.public"), compareNumbers),
		"tags":          operators(anyItem("deployments.tags"), compareText),
		"endpointUrl":   operators(endpointURL, compareText),
		"domainName":    operators(column("deployments.domain_name"), compareText),
		"projectId":     operators(column("deployments.project_id"), compareIDs(Projects)),
		"resourceGroup": operators(nullable("deployments.resource_group"), compareText),
		"createdUserId": operators(column("deployments.created_user_id"), compareIDs(nil)),
		"createdAt":     operators(column("deployments.created_at"), compareTimes),
		"destroyedAt":   operators(nullable("deployments.destroyed_at"), compareTimes),
		"hasReplica":    hasReplica,
	}
}

func ofLatestRevision(column string) func(*compiler, func(fragment) fragment) fragment {
	return func(c *compiler, compare func(fragment) fragment) fragment {
		return clause("EXISTS (SELECT 1 FROM revisions WHERE revisions.id = deployments.latest_revision_id AND ?)", nullable(column)(c, compare))
	}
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
	ids:    func(d *ent.Deployment) rowIDs { return rowIDs{d.PolicyID, d.ID, d.ProjectID} },
	ended:  Deployments.ended,
	fields: fields{"deploymentId": direct(column("deployments.id"), compareIDs(Deployments))},
	orders: Deployments.orders,
}

// Revisions are what replicas run.
var Revisions = &Table[ent.Revision]{
	name: "revisions", noun: "revision",
	load:    loader(func(c *ent.Client) *ent.RevisionQuery { return c.Revision.Query() }),
	ids:     func(r *ent.Revision) rowIDs { return rowIDs{r.ID, r.DeploymentID, r.ProjectID} },
	visible: byProject("revisions.project_id"),
	fields: fields{
		"deploymentId":   direct(column("revisions.deployment_id"), compareIDs(Deployments)),
		"revisionNumber": operators(column("revisions.number"), compareNumbers),
		"imageId":        operators(nullable("revisions.image_id"), compareIDs(nil)),
		"modelVfolderId": operators(nullable("revisions.model_folder_id"), compareIDs(Folders)),
		"resourceGroup":  operators(column("revisions.resource_group"), compareText),
		"clusterMode":    operators(column("revisions.cluster_mode"), compareText),
		"createdAt":      operators(column("revisions.created_at"), compareTimes),
	},
	orders: map[string]sortKey[ent.Revision]{
		"REVISION_NUMBER":      sortBy("number", func(r *ent.Revision) int { return r.Number }),
		"CREATED_AT":           sortBy("created_at", func(r *ent.Revision) time.Time { return r.CreatedAt }),
		"RESOURCE_GROUP":       sortBy("resource_group", func(r *ent.Revision) string { return r.ResourceGroup }),
		"CLUSTER_MODE":         sortBy("cluster_mode", func(r *ent.Revision) string { return string(r.ClusterMode) }),
		"RUNTIME_VARIANT_NAME": sortBy("engine", func(r *ent.Revision) string { return r.Engine }),
	},
}

// Replicas are pods and processes, running or ended.
var Replicas = &Table[ent.Replica]{
	name: "replicas", noun: "replica",
	load:    loader(func(c *ent.Client) *ent.ReplicaQuery { return c.Replica.Query() }),
	ids:     func(r *ent.Replica) rowIDs { return rowIDs{r.ID, r.DeploymentID, r.ProjectID} },
	visible: byProject("replicas.project_id"),
	ended:   endedRows{status: string(spec.Terminated)},
	fields: fields{
		"deploymentId":  direct(column("replicas.deployment_id"), compareIDs(Deployments)),
		"revisionId":    operators(nullable("replicas.revision_id"), compareIDs(nil)),
		"role":          direct(column("replicas.role"), compareText),
		"status":        operators(column("replicas.status"), compareText),
		"healthStatus":  operators(column("replicas.health"), compareText),
		"trafficStatus": operators(column("replicas.traffic"), compareText),
		"createdAt":     operators(column("replicas.created_at"), compareTimes),
	},
	orders: map[string]sortKey[ent.Replica]{
		"CREATED_AT":    sortBy("created_at", func(r *ent.Replica) time.Time { return r.CreatedAt }),
		"ID":            sortBy("id", func(r *ent.Replica) uuid.UUID { return r.ID }),
		"STATUS":        sortBy("status", func(r *ent.Replica) string { return string(r.Status) }),
		"TRAFFIC_RATIO": sortBy("traffic_ratio", func(r *ent.Replica) float64 { return r.TrafficRatio }),
	},
}

// Routes are the replicas that have not ended.
var Routes = &Table[ent.Replica]{
	name: "replicas", noun: "route", load: Replicas.load, ids: Replicas.ids, visible: Replicas.visible,
	only: "replicas.status NOT IN ('TERMINATED', 'FAILED_TO_START')",
	fields: fields{
		"deploymentId":  Replicas.fields["deploymentId"],
		"status":        direct(column("replicas.status"), compareText),
		"healthStatus":  direct(column("replicas.health"), compareText),
		"trafficStatus": direct(column("replicas.traffic"), compareText),
	},
	orders: Replicas.orders,
}

// Rules are the autoscaling rules.
var Rules = &Table[ent.Rule]{
	name: "rules", noun: "autoscaling rule",
	load:    loader(func(c *ent.Client) *ent.RuleQuery { return c.Rule.Query() }),
	ids:     func(r *ent.Rule) rowIDs { return rowIDs{r.ID, r.DeploymentID, r.ProjectID} },
	visible: byProject("rules.project_id"),
	fields: fields{
		"deploymentId":    direct(column("rules.deployment_id"), compareIDs(Deployments)),
		"metricSource":    direct(column("rules.metric_source"), compareText),
		"metricName":      operators(column("rules.metric_name"), compareText),
		"createdAt":       operators(column("rules.created_at"), compareTimes),
		"lastTriggeredAt": operators(nullable("rules.last_triggered_at"), compareTimes),
	},
	orders: map[string]sortKey[ent.Rule]{
		"CREATED_AT":        sortBy("created_at", func(r *ent.Rule) time.Time { return r.CreatedAt }),
		"LAST_TRIGGERED_AT": sortBy("last_triggered_at", func(r *ent.Rule) *time.Time { return r.LastTriggeredAt }),
	},
}

// Events are the deployments' history.
var Events = &Table[ent.Event]{
	name: "events", noun: "event",
	load:    loader(func(c *ent.Client) *ent.EventQuery { return c.Event.Query() }),
	ids:     func(e *ent.Event) rowIDs { return rowIDs{e.ID, e.DeploymentID, e.ProjectID} },
	visible: byProject("events.project_id"),
	fields: fields{
		"deploymentId": direct(column("events.deployment_id"), compareIDs(Deployments)),
		"reason":       operators(column("events.reason"), compareText),
		"actor":        operators(nullable("events.actor"), compareText),
		"warning":      direct(column("events.warning"), compareNumbers),
		"createdAt":    operators(column("events.created_at"), compareTimes),
	},
	orders: onlyByCreation(func(e *ent.Event) time.Time { return e.CreatedAt }),
}

// onlyByCreation is the orders of a table that has only the default one.
func onlyByCreation[T any](createdAt func(*T) time.Time) map[string]sortKey[T] {
	return map[string]sortKey[T]{"CREATED_AT": sortBy("created_at", createdAt)}
}
