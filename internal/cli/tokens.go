package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const tokenFields = ` id name prefix expiresAt createdAt ` + limitFields

func tokenCommand() *cobra.Command {
	return group("token", "Manage tokens that can call one deployment",
		createTokenCommand(),
		command("list NAME", "List a deployment's tokens", cobra.ExactArgs(1), listTokens, withNameCompletion),
		command("update ID", "Change a token's limits or expiry", cobra.ExactArgs(1), updateToken, withLimits, withExpiry("")),
		command("delete ID...", "Revoke tokens", cobra.MinimumNArgs(1), deleteTokens),
	)
}

func createTokenCommand() *cobra.Command {
	var label string
	cmd := command("create NAME", "Print a new token for a deployment", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
		id, err := s.deploymentID(ctx, args[0])
		if err != nil {
			return err
		}
		input, err := s.limits(object{"modelDeploymentId": id, "name": optional(label)})
		if err != nil {
			return err
		}
		payload, err := s.send(ctx, "createAccessToken", "CreateAccessTokenInput", input, `token accessToken {`+tokenFields+`}`+warningFields)
		if err == nil {
			s.printResult(payload, "%s", payload.Get("token"))
			s.say("The token is shown only this once. It expires at %s.", payload.Get("accessToken.expiresAt"))
		}
		return err
	}, withNameCompletion, withLimits, withExpiry("30d"))
	cmd.Flags().StringVar(&label, "name", "", "what the token is for")
	return cmd
}

func updateToken(ctx context.Context, s *session, args []string) error {
	input, err := s.limits(object{"id": args[0]})
	if err != nil {
		return err
	}
	payload, err := s.send(ctx, "updateAccessToken", "UpdateAccessTokenInput", input, `accessToken {`+tokenFields+`}`+warningFields)
	if err == nil {
		s.printResult(payload.Get("accessToken"), "The token %s is changed.", args[0])
	}
	return err
}

// relativeTime turns a span such as 12h or 30d into a time after now, or before it if the direction is -1.
// Any other text is left for the server to read as a time.
func relativeTime(text string, direction int) string {
	span, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		span = time.Duration(days) * 24 * time.Hour
	}
	if err != nil {
		return text
	}
	return time.Now().Add(time.Duration(direction) * span).UTC().Format(time.RFC3339Nano)
}

func listTokens(ctx context.Context, s *session, args []string) error {
	id, err := s.deploymentID(ctx, args[0])
	if err != nil {
		return err
	}
	tokens, err := s.list(ctx, `query($id: ID!, $after: String) {
		accessTokens(filter: {deploymentId: $id}, first: 200, after: $after) { nodes {`+tokenFields+`}`+pageInfo+`}
	}`, object{"id": id})
	if err == nil {
		s.printRows(tokens, "The deployment has no tokens.", withLimitColumns(field("ID", "id"), field("NAME", "name"), field("PREFIX", "prefix"))...)
	}
	return err
}

func deleteTokens(ctx context.Context, s *session, ids []string) error {
	payload, err := s.call(ctx, `mutation($ids: [ID!]!) { bulkDeleteAccessTokens(input: {ids: $ids}) { deletedIds } }`, object{"ids": ids})
	if err == nil {
		s.printResult(payload, "Revoked: %s", strings.Join(texts(payload.Get("deletedIds")), ", "))
	}
	return err
}
