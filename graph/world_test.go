package graph_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"infergate/ent/auditevent"
	"infergate/graph"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/test/harness"
)

// This file writes operations from the schema alone, so that a new field is covered without anyone remembering.

var schema = graph.NewSchema(graph.Deps{}).Schema()

// Marks are planted in the project "red", and looked for in answers.
const (
	// markProject is in every name, and is for the project's own eyes.
	markProject = "red-eyes-only"
	// markValue is in variables, logs and captures, and is not for a VIEWER.
	markValue = "member-eyes-only"
	// markSecret is for nobody.
	markSecret = "no-eyes-at-all"
)

// world has one of everything in the project "red".
type world struct {
	// ids has a node's ID by its type.
	ids map[string]string
}

func newWorld(r *rig) world {
	w, ctx := world{ids: map[string]string{}}, r.t.Context()
	create := func(kind, mutation, input, payload string) {
		w.ids[kind] = r.mutate(mutation, strings.NewReplacer("NAME", markProject, "VALUE", markValue, "SECRET", markSecret).Replace(input), payload+" { id }").Get(payload + ".id").String()
	}
	create("Project", "createProject", `{name: "red"}`, "project")
	create("ApiKey", "createApiKey", `{userName: "NAME", role: MEMBER, projectId: "red"}`, "apiKey")
	create("ProjectSecret", "setProjectSecret", `{projectId: "red", name: "NAME", value: "SECRET"}`, "secret")
	create("VFolder", "createVFolder", `{projectId: "red", name: "NAME", uri: "hf://org/NAME"}`, "vfolder")
	create("RevisionPreset", "upsertRevisionPreset", `{name: "shared", revision: {modelRuntimeConfig: {environ: {entries: [{name: "P", value: "VALUE"}]}}}}`, "preset")
	create("ModelDeployment", "createDeployment", `{metadata: {name: "NAME", projectId: "red"}, networkAccess: {basicAuth: {username: "u", password: "SECRET"}},
		initialRevision: {modelMountConfig: {vfolderId: "NAME"}, image: {reference: "registry.test/NAME:1"},
			podTemplate: {spec: {containers: [{name: "main", env: [{name: "C", value: "VALUE"}]}]}},
			modelRuntimeConfig: {environ: {entries: [{name: "A", value: "VALUE"}, {name: "B", secret: "NAME"}]}}}}`, "deployment")
	id := w.ids["ModelDeployment"]
	create("AutoScalingRule", "createAutoScalingRule", `{deploymentId: "`+id+`", metricSource: GATEWAY, metricName: "concurrency", target: 1, maxReplicas: 2}`, "rule")
	create("AccessToken", "createAccessToken", `{modelDeploymentId: "`+id+`", name: "NAME", expiresAt: "2999-01-01", token: "0123456789-SECRET"}`, "accessToken")
	r.mutate("setProjectSecret", `{projectId: "red", name: "provider", value: "`+markSecret+`"}`, "secret { id }")
	create("Provider", "applyProvider", `{projectId: "red", name: "NAME", baseUrl: "http://127.0.0.1:1/NAME", apiKeySecret: "provider"}`, "provider")
	create("Webhook", "applyWebhook", `{projectId: "red", name: "NAME", url: "http://127.0.0.1:1/SECRET"}`, "webhook")
	// That blue may call them must let it read nothing of them.
	r.as("MEMBER", "blue")
	create("VirtualModel", "applyVirtualModel",
		`{projectId: "red", name: "NAME", sharedWith: ["blue"], targets: [{deploymentId: "NAME"}, {providerId: "NAME", model: "NAME"}]}`, "virtualModel")
	r.mutate("updateDeployment", `{id: "`+id+`", sharedWith: ["blue"], price: {input: 1, output: 1},
		acknowledgedWarnings: ["NAME_CHANGES_MEANING"]}`, "changed")
	r.mutate("updateProject", `{id: "red", budget: {period: DAY, maxCost: 1}}`, "project { id }")
	r.write(func(tx *store.Tx) {
		d := tx.Deployment.Query().OnlyX(ctx)
		lastWords := "It exited with code 1.\n" + markValue
		d.Update().SetStatusMessage(lastWords).ExecX(ctx)
		_ = tx.Record(ctx, d, store.Event{Reason: "Crashed", Message: lastWords})
		w.ids["ModelReplica"] = storetest.Replica(tx, d).SetName(markProject).SetRevisionID(d.LatestRevisionID).SetStatusMessage(lastWords).
			SetTerminatedAt(tx.Now).SetLastLines("2026-01-01T00:00:00Z " + markValue + "\n").SaveX(ctx).ID.String()
		w.ids["RequestCapture"] = tx.Capture.Create().SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetCreatedAt(tx.Now).SetExpiresAt(tx.Now.Add(time.Hour)).
			SetMethod("POST").SetPath("/" + markValue).SetStatusCode(200).SetLatencyMs(1).SetRequestBodySize(1).SetResponseBodySize(1).
			SetRequestBody([]byte(markValue)).SetTruncated(false).SaveX(ctx).ID.String()
		w.ids["Batch"] = tx.Batch.Create().SetProjectID(d.ProjectID).SetMakerID(d.ID).SetCreatedAt(tx.Now).SetExpiresAt(tx.Now).SetKeepSeconds(1).
			SetVoucher([]byte(`{"hash": "` + markSecret + `"}`)).SetEndpoint("/").SetMetadata(nil).SetInputID(d.ID).SetOutputID(d.ID).SetErrorsID(d.ID).
			SetStatus("failed").SetModel(markProject).SetProblems([]spec.BatchProblem{{Message: markValue}}).SaveX(ctx).ID.String()
		w.ids["AuditEvent"] = tx.AuditEvent.Query().Where(auditevent.Action("createDeployment")).OnlyIDX(ctx).String()
		w.ids["ModelRevision"], w.ids["DeploymentPolicy"] = d.LatestRevisionID.String(), d.PolicyID.String()
		w.ids["ContainerImage"], w.ids["DeploymentEvent"] = tx.Image.Query().OnlyIDX(ctx).String(), tx.Event.Query().FirstIDX(ctx).String()
	})
	return w
}

// literal writes a value of a type, with id for every ID. An object has its required fields, and those that lead to an ID.
func literal(t *ast.Type, id string) string {
	if t.Elem != nil {
		return "[" + literal(t.Elem, id) + "]"
	}
	switch definition := schema.Types[t.NamedType]; definition.Kind {
	case ast.Enum:
		return definition.EnumValues[0].Name
	case ast.InputObject:
		var fields []string
		for _, field := range definition.Fields {
			if (field.Type.NonNull && field.DefaultValue == nil) || field.Name == "projectId" || (definition.Name == "DocumentInput" && field.Name == "virtualModel") {
				fields = append(fields, field.Name+": "+literal(field.Type, id))
			}
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return map[string]string{
		"ID": `"` + id + `"`, "String": `"org/text"`, "Int": "2", "Float": "0.5", "Boolean": "true", "Decimal": "1", "Int64": "2", "DateTime": `"2999-01-01"`, "JSON": "{}",
		"_Any": `{__typename: "ModelDeployment", id: "` + id + `"}`,
	}[t.NamedType]
}

// call writes a field with its required arguments, and those that take an ID.
func call(field *ast.FieldDefinition, id string, root bool) string {
	var arguments []string
	for _, a := range field.Arguments {
		switch {
		case a.Name == "from":
			arguments = append(arguments, `from: "2020-01-01"`)
		case a.Name == "first":
			arguments = append(arguments, "first: 3")
		case (a.Type.NonNull && a.DefaultValue == nil) || (root && a.Type.Name() == "ID" && id != ""):
			arguments = append(arguments, a.Name+": "+literal(a.Type, id))
		}
	}
	if len(arguments) == 0 {
		return field.Name
	}
	return field.Name + "(" + strings.Join(arguments, ", ") + ")"
}

// everything selects all fields of a type, and so many levels of the nodes that it leads to.
func everything(name string, levels int) string {
	definition := schema.Types[name]
	var fields []string
	switch definition.Kind {
	case ast.Scalar, ast.Enum:
		return ""
	case ast.Interface, ast.Union:
		return "{ __typename }"
	}
	if len(definition.Interfaces) > 0 {
		if levels--; levels < 0 {
			return "{ id }"
		}
	}
	for _, field := range definition.Fields {
		if field.Name != "edges" {
			fields = append(fields, call(field, "", false)+" "+everything(field.Type.Name(), levels))
		}
	}
	return "{ " + strings.Join(fields, " ") + " }"
}

// operations writes each root field of a kind with each of the world's IDs, and without one where it can.
func (w world) operations(kind string, root *ast.Definition) []string {
	operations := map[string]bool{}
	for _, field := range root.Fields {
		if strings.HasPrefix(field.Name, "__") {
			continue
		}
		for _, name := range append(slices.Collect(maps.Keys(w.ids)), "") {
			selection := everything(field.Type.Name(), 2)
			if result := schema.Types[field.Type.Name()]; result.IsAbstractType() && slices.Contains(schema.GetPossibleTypes(result), schema.Types[name]) {
				selection = "{ ... on " + name + " " + everything(name, 2) + " }"
			} else if kind == "mutation" {
				selection = "{ __typename }"
			}
			operations[fmt.Sprintf("%s { %s %s }", kind, call(field, w.ids[name], true), selection)] = true
		}
	}
	return slices.Sorted(maps.Keys(operations))
}

// variations writes a connection's arguments once for each test of its filter and each of its orders.
func variations(w world, field *ast.FieldDefinition) (all []string) {
	if filter := field.Arguments.ForName("filter"); filter != nil {
		for _, f := range schema.Types[filter.Type.Name()].Fields {
			operators := schema.Types[f.Type.Name()].Fields
			if f.Type.Elem != nil || len(operators) == 0 {
				all = append(all, fmt.Sprintf("filter: {%s: %s}", f.Name, literal(f.Type, w.ids["ModelDeployment"])))
				continue
			}
			for _, operator := range operators {
				all = append(all, fmt.Sprintf("filter: {%s: {%s: %s}}", f.Name, operator.Name, literal(operator.Type, w.ids["ModelDeployment"])))
			}
		}
	}
	if order := field.Arguments.ForName("orderBy"); order != nil {
		for _, value := range schema.Types[schema.Types[order.Type.Name()].Fields.ForName("field").Type.Name()].EnumValues {
			all = append(all, "orderBy: {field: "+value.Name+"}")
		}
	}
	return all
}

func pathsOf(e harness.Error) []string { return slices.Sorted(maps.Keys(e.Fields)) }
