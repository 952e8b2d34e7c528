package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"golang.org/x/term"
)

func secretCommand() *cobra.Command {
	return group("secret", "Manage a project's secrets",
		command("list", "List secrets, without their values", cobra.NoArgs, listSecrets),
		command("set NAME", "Set a secret to what is typed or piped in", cobra.ExactArgs(1), setSecret,
			withExample(`  printenv HF_TOKEN | infergate secret set hf-token`)),
		command("delete NAME", "Delete a secret that nothing uses", cobra.ExactArgs(1), deleteSecret),
	)
}

func (s *session) secrets(ctx context.Context) ([]gjson.Result, error) {
	return s.list(ctx, `query($project: ID, $after: String) {
		projectSecrets(projectId: $project, first: 200, after: $after) { nodes { id name projectId updatedAt usedBy { name } }`+pageInfo+`}
	}`, object{"project": optional(s.project)})
}

func listSecrets(ctx context.Context, s *session, _ []string) error {
	secrets, err := s.secrets(ctx)
	if err == nil {
		users := column{"USED BY", func(secret gjson.Result) string { return strings.Join(texts(secret.Get("usedBy.#.name")), ", ") }}
		s.printRows(secrets, "There are no secrets.", field("NAME", "name"), age("AGE", "updatedAt"), users)
	}
	return err
}

// setSecret takes no value as an argument, since that would show in the shell's history and in ps.
func setSecret(ctx context.Context, s *session, args []string) error {
	value, err := s.readSecret(ctx)
	if err != nil {
		return err
	}
	payload, err := s.call(ctx, `mutation($input: SetProjectSecretInput!) { setProjectSecret(input: $input) { secret { id name usedBy { name } } } }`,
		object{"input": object{"projectId": optional(s.project), "name": args[0], "value": value}})
	if err != nil {
		return err
	}
	s.printResult(payload.Get("secret"), "The secret %s is set.", args[0])
	for _, user := range texts(payload.Get("secret.usedBy.#.name")) {
		s.say("Running replicas keep the old value until `infergate restart %s`.", shellQuote(user))
	}
	return nil
}

func (s *session) readSecret(ctx context.Context) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(s.in) }
	if isTerminal(s.in) {
		terminal := int(s.in.(*os.File).Fd())
		if state, err := term.GetState(terminal); err == nil {
			defer func() { _ = term.Restore(terminal, state) }()
		}
		fmt.Fprint(s.progress, "Value: ")
		defer s.say("")
		read = func() ([]byte, error) { return term.ReadPassword(terminal) }
	}
	data, err := interruptible(ctx, read)
	value := string(data)
	// A single line loses the newline that echo gave it. A file of several, such as a PEM key, stays whole.
	if line := strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r"); !strings.Contains(line, "\n") {
		value = line
	}
	switch {
	case err != nil:
		return "", err
	case value == "":
		return "", errors.New("the value is empty; type it, or pipe it in")
	case !utf8.ValidString(value):
		return "", errors.New("the value is not UTF-8 text; encode it first, as with base64")
	}
	return value, nil
}

func deleteSecret(ctx context.Context, s *session, args []string) error {
	id := args[0]
	if s.project != "" {
		secrets, err := s.secrets(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(secrets, func(secret gjson.Result) bool { return secret.Get("name").Str == id || secret.Get("id").Str == id })
		if i < 0 {
			return fmt.Errorf("the project %s has no secret %q", s.project, id)
		}
		id = secrets[i].Get("id").Str
	}
	payload, err := s.call(ctx, `mutation($id: ID!) { deleteProjectSecret(input: {id: $id}) { deletedIds } }`, object{"id": id})
	if err == nil {
		s.printResult(payload, "The secret %s is deleted.", args[0])
	}
	return err
}

const tokenFields = ` id name prefix requestsPerMinute tokensPerMinute expiresAt createdAt `

func tokenCommand() *cobra.Command {
	return group("token", "Manage tokens that can call one deployment",
		createTokenCommand(),
		command("list NAME", "List a deployment's tokens", cobra.ExactArgs(1), listTokens, withNameCompletion),
		command("delete ID...", "Revoke tokens", cobra.MinimumNArgs(1), deleteTokens),
	)
}

func createTokenCommand() *cobra.Command {
	var label, expires string
	var requests, tokens int
	cmd := command("create NAME", "Print a new token for a deployment", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
		id, err := s.deploymentID(ctx, args[0])
		if err != nil {
			return err
		}
		input := object{"modelDeploymentId": id, "name": optional(label), "expiresAt": relativeTime(expires, +1)}
		if s.cmd.Flags().Changed("requests-per-minute") {
			input["requestsPerMinute"] = requests
		}
		if s.cmd.Flags().Changed("tokens-per-minute") {
			input["tokensPerMinute"] = tokens
		}
		payload, err := s.call(ctx, `mutation($input: CreateAccessTokenInput!) { createAccessToken(input: $input) { token accessToken {`+tokenFields+`} } }`,
			object{"input": input})
		if err == nil {
			s.printResult(payload, "%s", payload.Get("token"))
			s.say("The token is shown only this once. It expires at %s.", payload.Get("accessToken.expiresAt"))
		}
		return err
	}, withNameCompletion)
	cmd.Flags().StringVar(&label, "name", "", "what the token is for")
	cmd.Flags().StringVar(&expires, "expires", "30d", "a `time` from now, such as 12h or 30d, or a date")
	cmd.Flags().IntVar(&requests, "requests-per-minute", 0, "the token's rate `limit` (default: none)")
	cmd.Flags().IntVar(&tokens, "tokens-per-minute", 0, "its `limit` in model tokens (default: none)")
	return cmd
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
		s.printRows(tokens, "The deployment has no tokens.", field("ID", "id"), field("NAME", "name"), field("PREFIX", "prefix"),
			field("REQUESTS/MIN", "requestsPerMinute"), field("TOKENS/MIN", "tokensPerMinute"), field("EXPIRES", "expiresAt"))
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
