package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"golang.org/x/term"
)

func secretCommand() *cobra.Command {
	set := command("set NAME", "Set a secret to what is typed or piped in", cobra.ExactArgs(1), setSecret,
		withExample(`  printenv HF_TOKEN | infergate secret set hf-token`))
	set.Flags().Bool("lock", false, "let only an ADMIN change it from now on")
	return group("secret", "Manage a project's secrets",
		command("list", "List secrets, without their values", cobra.NoArgs, listSecrets),
		set,
		command("lock NAME", "Let only an ADMIN change a secret", cobra.ExactArgs(1), lockSecret(true, "locked")),
		command("unlock NAME", "Let MEMBERs change a secret again", cobra.ExactArgs(1), lockSecret(false, "unlocked")),
		command("delete NAME", "Delete a secret that nothing uses", cobra.ExactArgs(1), deleteSecret),
	)
}

func (s *session) secrets(ctx context.Context) ([]gjson.Result, error) {
	return s.list(ctx, `query($project: ID, $after: String) {
		projectSecrets(projectId: $project, first: 200, after: $after) { nodes { id name projectId locked updatedAt usedBy { name } }`+pageInfo+`}
	}`, object{"project": optional(s.project)})
}

func listSecrets(ctx context.Context, s *session, _ []string) error {
	secrets, err := s.secrets(ctx)
	if err == nil {
		users := column{"USED BY", func(secret gjson.Result) string { return strings.Join(texts(secret.Get("usedBy.#.name")), ", ") }}
		s.printRows(secrets, "There are no secrets.", field("NAME", "name"), age("AGE", "updatedAt"), users, field("LOCKED", "locked"))
	}
	return err
}

// setSecret takes no value as an argument, since that would show in the shell's history and in ps.
func setSecret(ctx context.Context, s *session, args []string) error {
	value, err := s.readSecret(ctx)
	if err != nil {
		return err
	}
	input := object{"projectId": optional(s.project), "name": args[0], "value": value}
	if s.cmd.Flags().Changed("lock") {
		input["locked"], _ = s.cmd.Flags().GetBool("lock")
	}
	payload, err := s.send(ctx, "setProjectSecret", "SetProjectSecretInput", input, "secret { id name locked usedBy { name } }")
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

func lockSecret(locked bool, word string) action {
	return func(ctx context.Context, s *session, args []string) error {
		id, err := s.idInProject(ctx, "secret", args[0], s.secrets)
		if err != nil {
			return err
		}
		payload, err := s.send(ctx, "lockProjectSecret", "LockProjectSecretInput", object{"id": id, "locked": locked}, "secret { id name locked }")
		if err == nil {
			s.printResult(payload.Get("secret"), "The secret %s is %s.", args[0], word)
		}
		return err
	}
}

func deleteSecret(ctx context.Context, s *session, args []string) error {
	id, err := s.idInProject(ctx, "secret", args[0], s.secrets)
	if err != nil {
		return err
	}
	payload, err := s.call(ctx, `mutation($id: ID!) { deleteProjectSecret(input: {id: $id}) { deletedIds } }`, object{"id": id})
	if err == nil {
		s.printResult(payload, "The secret %s is deleted.", args[0])
	}
	return err
}
