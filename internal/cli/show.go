package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const listFields = ` id name projectName status statusMessage tags endpointUrl replicaCount prefillReplicaCount createdAt
	replicaState { running pending failing deleting } latestRevision { revisionNumber model runtimeVariant { name } } `

func getCommand() *cobra.Command {
	var statuses, tags []string
	var all bool
	cmd := command("get [NAME...]", "List deployments", cobra.ArbitraryArgs, func(ctx context.Context, s *session, names []string) error {
		filter, err := s.projectFilter(ctx)
		if err != nil {
			return err
		}
		var ids, conditions []any
		for _, name := range names {
			id, err := s.deploymentID(ctx, name)
			if err != nil {
				return err
			}
			ids = append(ids, id)
		}
		if ids != nil {
			filter["id"] = object{"in": ids}
		}
		if statuses != nil {
			filter["status"] = object{"in": strings.Split(strings.ToUpper(strings.Join(statuses, ",")), ",")}
		}
		for _, tag := range tags {
			conditions = append(conditions, object{"tags": object{"equals": tag}})
		}
		filter["AND"] = conditions
		variables := object{"filter": filter}
		if all || ids != nil {
			variables["all"] = true
		}
		deployments, err := s.list(ctx, `query($filter: DeploymentFilter, $all: Boolean, $after: String) {
			deployments(filter: $filter, includeDestroyed: $all, orderBy: {field: NAME, direction: ASC}, first: 200, after: $after) {
				nodes {`+listFields+`}`+pageInfo+`
			}
		}`, variables)
		if err != nil {
			return err
		}
		s.printRows(deployments, "There are no such deployments. `infergate deploy MODEL` makes one.",
			field("NAME", "name"), field("PROJECT", "projectName"), field("STATUS", "status"), column{"REPLICAS", replicaCounts},
			field("REVISION", "latestRevision.revisionNumber"), field("ENGINE", "latestRevision.runtimeVariant.name"),
			field("MODEL", "latestRevision.model"), age("AGE", "createdAt"))
		return nil
	}, withNameCompletion)
	cmd.Aliases = []string{"list", "ls"}
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "only those with one of these `statuses`")
	cmd.Flags().StringArrayVar(&tags, "tag", nil, "only those with this `tag`")
	cmd.Flags().BoolVar(&all, "all", false, "deleted ones too")
	return cmd
}

func describeCommand() *cobra.Command {
	return command("describe NAME", "Show a deployment with its replicas, rules and latest events", cobra.ExactArgs(1), describe, withNameCompletion)
}

func describe(ctx context.Context, s *session, args []string) error {
	d, err := s.deployment(ctx, args[0], listFields+` urls resourceGroup createdBy
		networkAccess { openToPublic sharedWith { name } } `+priceFields+` policy { strategy } scaling { minReplicas maxReplicas idleSeconds }
		rollout { phase trafficRatio message endedAt from { revisionNumber } to { revisionNumber } } components { name wanted ready message }
		latestRevision { modelVersion image { reference } resourceSlots { resourceType quantity } }
		replicas(first: 500) { nodes { id name role status healthStatus trafficStatus statusMessage restartCount createdAt revision { revisionNumber } } }
		autoScalingRules(first: 100) { nodes {`+ruleFields+`} }
		events(first: 10) { nodes { reason message warning actor count createdAt } }`)
	if err != nil {
		return err
	}
	if s.wantsJSON() {
		s.printJSON(d)
		return nil
	}

	text := func(paths ...string) string {
		var parts []string
		for _, path := range paths {
			parts = append(parts, texts(d.Get(path))...)
		}
		return strings.Join(parts, ", ")
	}
	access := "needs a key or a token"
	if d.Get("networkAccess.openToPublic").Bool() {
		access = "public"
	}
	for _, line := range [][2]string{
		{"Name", text("name")}, {"ID", text("id")}, {"Project", text("projectName")}, {"Tags", text("tags")},
		{"Status", text("status")}, {"Message", text("statusMessage")}, {"URLs", text("urls")}, {"Access", access},
		{"Shared with", text("networkAccess.sharedWith.#.name")}, {"Price", priceText(d)},
		{"Replicas", replicaCounts(d) + " running"}, {"Minimum", text("scaling.minReplicas")}, {"Maximum", text("scaling.maxReplicas")},
		{"Idle seconds", text("scaling.idleSeconds")}, {"Revision", servingRevisions(d)},
		{"Model", text("latestRevision.model", "latestRevision.modelVersion")}, {"Engine", text("latestRevision.runtimeVariant.name")},
		{"Image", text("latestRevision.image.reference")}, {"Group", text("resourceGroup")}, {"Resources", slots(d.Get("latestRevision.resourceSlots"))},
		{"Rollout", text("policy.strategy", "rollout.phase", "rollout.message")}, {"Created", text("createdAt") + " by " + text("createdBy")},
	} {
		if line[1] != "" {
			s.print("%-14s%s", line[0]+":", strings.ReplaceAll(line[1], "\n", "\n"+strings.Repeat(" ", 14)))
		}
	}

	section := func(rows []gjson.Result, columns ...column) {
		if len(rows) > 0 {
			s.print("")
			s.printTable(rows, columns...)
		}
	}
	section(d.Get("replicas.nodes").Array(), field("REPLICA", "name"), field("REVISION", "revision.revisionNumber"), field("ROLE", "role"),
		field("STATUS", "status"), field("HEALTH", "healthStatus"), field("RESTARTS", "restartCount"), age("AGE", "createdAt"), field("MESSAGE", "statusMessage"))
	section(d.Get("components").Array(), field("COMPONENT", "name"), field("READY", "ready"), field("WANTED", "wanted"), field("MESSAGE", "message"))
	section(d.Get("autoScalingRules.nodes").Array(), ruleColumns...)
	latest := d.Get("events.nodes").Array()
	slices.Reverse(latest)
	section(latest, field("EVENT", "reason"), age("AGE", "createdAt"), field("BY", "actor"), field("TIMES", "count"), field("MESSAGE", "message"))
	return nil
}

// servingRevisions names both sides while a rollout is under way.
func servingRevisions(d gjson.Result) string {
	r := d.Get("rollout")
	if !r.Get("from").IsObject() || r.Get("endedAt").Type != gjson.Null || r.Get("from").Raw == r.Get("to").Raw {
		return d.Get("latestRevision.revisionNumber").String()
	}
	share := 100 * r.Get("trafficRatio").Float()
	return fmt.Sprintf("%s with %.0f%% of requests, and %s, which is rolling out, with %.0f%%", r.Get("from.revisionNumber"), 100-share, r.Get("to.revisionNumber"), share)
}

// slots writes amounts of resources, with memory in GiB.
func slots(entries gjson.Result) string {
	var parts []string
	for _, entry := range entries.Array() {
		resource, quantity := entry.Get("resourceType").Str, entry.Get("quantity").Str
		if resource == "mem" {
			quantity = fmt.Sprintf("%.4g GiB", entry.Get("quantity").Float()/(1<<30))
		}
		parts = append(parts, resource+" "+quantity)
	}
	return strings.Join(parts, ", ")
}
