package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"infergate"
	"infergate/graph"
	"infergate/internal/cli"
	"infergate/internal/config"
)

func schemaCommand() *cobra.Command {
	var subgraph, jsonSchema bool
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(settings)
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the API's GraphQL schema",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !subgraph && cmd.Flags().Changed("config") {
				return errors.New("--config changes only the schema of --subgraph")
			}
			sdl := infergate.Schema
			if jsonSchema {
				schema, err := cli.JSONSchema(sdl)
				if err != nil {
					return err
				}
				sdl = string(schema) + "\n"
			}
			if subgraph {
				c, err := config.Load(settings, os.Getenv)
				if err != nil {
					return err
				}
				if sdl, err = graph.SubgraphSDL(c.Federation); err != nil {
					return err
				}
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), sdl)
			return err
		},
	}
	cmd.Flags().BoolVar(&subgraph, "subgraph", false, "as an Apollo Federation subgraph, with the federation settings of --config")
	cmd.Flags().BoolVar(&jsonSchema, "json-schema", false, "print a JSON Schema of the files that apply reads, for editors")
	cmd.MarkFlagsMutuallyExclusive("subgraph", "json-schema")
	cmd.Flags().AddFlag(settings.Lookup("config"))
	return cmd
}
