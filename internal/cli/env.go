package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func envCommand() *cobra.Command {
	return group("env", "Read and change a deployment's variables",
		command("list NAME", "List the variables of the latest revision", cobra.ExactArgs(1), listEnv, withNameCompletion),
		setEnvCommand(),
		command("unset NAME VARIABLE...", "Roll out a revision without these variables", cobra.MinimumNArgs(2),
			func(ctx context.Context, s *session, args []string) error {
				return s.setEnvironment(ctx, args[0], object{"remove": args[1:]})
			}, withNameCompletion, withWait, withAck),
	)
}

func listEnv(ctx context.Context, s *session, args []string) error {
	deployment, err := s.deployment(ctx, args[0], "latestRevision { environ { name value secret } }")
	if err == nil {
		s.printRows(deployment.Get("latestRevision.environ").Array(), "The deployment has no variables.",
			field("NAME", "name"), field("VALUE", "value"), field("SECRET", "secret"))
	}
	return err
}

func setEnvCommand() *cobra.Command {
	var secrets []string
	var replace bool
	cmd := command("set NAME [VARIABLE=VALUE...]", "Roll out a revision with these variables", cobra.MinimumNArgs(1),
		func(ctx context.Context, s *session, args []string) error {
			entries, err := variableEntries(args[1:], secrets)
			if err != nil {
				return err
			}
			if len(entries) == 0 && !replace {
				return errors.New("give at least one VARIABLE=VALUE, or --secret")
			}
			return s.setEnvironment(ctx, args[0], object{"set": entries, "replace": replace})
		}, withNameCompletion, withWait, withAck)
	cmd.Flags().StringArrayVar(&secrets, "secret", nil, "fill a variable from a project secret, as `VARIABLE=SECRET`")
	cmd.Flags().BoolVar(&replace, "replace", false, "drop the other plain values")
	return cmd
}

func (s *session) setEnvironment(ctx context.Context, name string, input object) (err error) {
	if input["deploymentId"], err = s.deploymentID(ctx, name); err != nil {
		return err
	}
	input["acknowledgedWarnings"] = s.acknowledged
	return s.change(ctx, "setEnvironment", "SetEnvironmentInput", input)
}

// variableEntries reads VARIABLE=VALUE and VARIABLE=SECRET. A secret alone fills the variable of its own name.
func variableEntries(values, secrets []string) ([]object, error) {
	var entries []object
	for _, pair := range values {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("%q has no value; write %s=VALUE", pair, pair)
		}
		entries = append(entries, object{"name": name, "value": value})
	}
	for _, pair := range secrets {
		name, secret, ok := strings.Cut(pair, "=")
		if !ok {
			secret = name
		}
		entries = append(entries, object{"name": name, "secret": secret})
	}
	return entries, nil
}
