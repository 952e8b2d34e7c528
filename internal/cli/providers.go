package cli

import (
	"context"

	"github.com/spf13/cobra"
)

const providerFields = ` id name project { name } baseUrl apiKeySecret apiKeyHeader `

func providerCommand() *cobra.Command {
	apply := command("apply NAME URL", "Add or change a provider", cobra.ExactArgs(2), applyProvider, withExample(
		`  infergate secret set openai-key < key.txt
  infergate provider apply openai https://api.openai.com/v1 --secret openai-key`))
	apply.Flags().String("secret", "", "`name` of the project's secret that has its key")
	apply.Flags().String("header", "", "`name` of the header for the key, such as x-api-key (default Authorization)")
	return group("provider", "Manage servers outside Infergate that virtual models can use",
		apply,
		command("list", "List providers", cobra.NoArgs, listProviders),
		command("delete NAME", "Delete a provider", cobra.ExactArgs(1), deleteNamed("provider", "Provider", "providers")),
	)
}

func applyProvider(ctx context.Context, s *session, args []string) error {
	payload, err := s.send(ctx, "applyProvider", "ProviderInput", object{
		"name": args[0], "baseUrl": args[1], "projectId": optional(s.project), "apiKeySecret": optional(s.flag("secret")), "apiKeyHeader": optional(s.flag("header")),
	}, `provider {`+providerFields+`}`)
	if p := payload.Get("provider"); err == nil {
		s.printResult(p, "The provider %s is at %s.", p.Get("name"), p.Get("baseUrl"))
	}
	return err
}

func listProviders(ctx context.Context, s *session, _ []string) error {
	providers, err := s.listNamed(ctx, "Provider", "providers", "", providerFields)
	if err == nil {
		s.printRows(providers, "There are no providers.",
			field("NAME", "name"), field("PROJECT", "project.name"), field("URL", "baseUrl"), field("SECRET", "apiKeySecret"), field("HEADER", "apiKeyHeader"))
	}
	return err
}
