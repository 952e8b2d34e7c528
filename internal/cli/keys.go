package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const keyFields = ` id userName prefix role models project { name } planOnly expiresAt createdAt createdBy lastUsedAt ` + limitFields

func keyCommand() *cobra.Command {
	create := command("create USER", "Print a new API key", cobra.ExactArgs(1), createKey, withModels, withLimits, withExpiry(""),
		withExample(`  infergate key create ann -p search --role member --priority low
  infergate key create checkout -p shop --role caller --models chat --budget 200`))
	create.Flags().String("role", "", "admin, member, viewer, or caller for one that only calls models")
	create.Flags().Bool("plan-only", false, "for a pipeline: it reads and plans as its role would, and changes nothing")
	_ = create.MarkFlagRequired("role")
	return group("key", "Manage API keys",
		create,
		command("list", "List API keys", cobra.NoArgs, listKeys),
		command("update ID", "Change a key's limits or expiry", cobra.ExactArgs(1), updateKey, withModels, withLimits, withExpiry("")),
		command("delete ID", "Revoke a key", cobra.ExactArgs(1), deleteKey),
	)
}

func withModels(s *session) {
	s.cmd.Flags().StringSlice("models", nil, "the `models` that a caller's key opens; or none, or all that its project may call")
}

// addModels adds what --models says to an input.
func (s *session) addModels(input object) object {
	if models, _ := s.cmd.Flags().GetStringSlice("models"); slices.Equal(models, []string{"all"}) {
		input["models"] = nil
	} else if s.cmd.Flags().Changed("models") {
		input["models"] = listOrNone(models)
	}
	return input
}

func createKey(ctx context.Context, s *session, args []string) error {
	role := strings.ToUpper(s.flag("role"))
	planOnly, _ := s.cmd.Flags().GetBool("plan-only")
	input, err := s.limits(s.addModels(object{"userName": args[0], "role": role, "projectId": optional(s.project), "planOnly": planOnly}))
	if err != nil {
		return err
	}
	payload, err := s.send(ctx, "createApiKey", "CreateApiKeyInput", input, `key apiKey {`+keyFields+`}`+warningFields)
	if err == nil {
		s.printResult(payload, "%s", payload.Get("key"))
		s.say("The key is shown only this once. It expires: %s.", cmp.Or(payload.Get("apiKey.expiresAt").Str, "never"))
	}
	return err
}

func listKeys(ctx context.Context, s *session, _ []string) error {
	keys, err := s.list(ctx, `query($project: ID, $after: String) {
		apiKeys(projectId: $project, first: 200, after: $after) { nodes {`+keyFields+`}`+pageInfo+`}
	}`, object{"project": optional(s.project)})
	if err == nil {
		columns := withLimitColumns(field("ID", "id"), field("USER", "userName"), field("ROLE", "role"), field("PROJECT", "project.name"), field("PREFIX", "prefix"),
			field("MODELS", "models"))
		s.printRows(keys, "There are no API keys.", append(columns, field("PLAN ONLY", "planOnly"), field("MADE BY", "createdBy"), age("LAST USED", "lastUsedAt"))...)
	}
	return err
}

func updateKey(ctx context.Context, s *session, args []string) error {
	input, err := s.limits(s.addModels(object{"id": args[0]}))
	if err != nil {
		return err
	}
	payload, err := s.send(ctx, "updateApiKey", "UpdateApiKeyInput", input, `apiKey {`+keyFields+`}`+warningFields)
	if err == nil {
		s.printResult(payload.Get("apiKey"), "The key %s is changed.", args[0])
	}
	return err
}

func deleteKey(ctx context.Context, s *session, args []string) error {
	payload, err := s.call(ctx, `mutation($id: ID!) { deleteApiKey(input: {id: $id}) { deletedIds } }`, object{"id": args[0]})
	if err == nil {
		s.printResult(payload, "Revoked: %s", args[0])
	}
	return err
}
