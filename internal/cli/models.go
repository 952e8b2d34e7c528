package cli

import (
	"context"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const virtualModelFields = ` id name version project { name } sharedWith { name }
	targets { deployment { name } adapter provider { name } model tier weight available statusMessage ` + priceFields + `} `

func modelCommand() *cobra.Command {
	apply := command("apply NAME TARGET...", "Make a virtual model exactly these targets", cobra.MinimumNArgs(2), applyModel, withAck, withShare, withExample(
		`  infergate model apply chat chat-v2
  infergate model apply chat east,weight=3 west,weight=1
  infergate model apply chat spot on-demand,tier=1 provider=openai,model=gpt-5-mini,tier=2,price=0.25/2`))
	apply.Long = "A TARGET is a deployment's name, or provider=NAME,model=MODEL. Commas add adapter, tier, weight and, for a provider, price.\n" +
		"The lowest tier that can take a request gets it. A price is " + priceForms + "."
	return group("model", "Manage virtual models: names with targets and fallbacks",
		apply,
		command("list", "List virtual models, and whether their targets are available", cobra.NoArgs, listModels),
		command("delete NAME", "Delete a virtual model", cobra.ExactArgs(1), deleteNamed("virtual model", "VirtualModel", "virtualModels")),
	)
}

// parseTarget reads a line of CSV, so that a name with a comma can be put in quotes.
func parseTarget(text string) (object, error) {
	parts, err := csv.NewReader(strings.NewReader(text)).Read()
	target := object{}
	for i := 0; i < len(parts) && err == nil; i++ {
		key, value, keyed := strings.Cut(strings.TrimSpace(parts[i]), "=")
		if !keyed && i == 0 {
			key, value = "deployment", key
		}
		if key == "deployment" || key == "provider" {
			key += "Id"
		}
		if target[key] != nil {
			return nil, fmt.Errorf("the target %q gives %s twice; put a space between two targets", text, strings.TrimSuffix(key, "Id"))
		}
		switch key {
		case "deploymentId", "providerId", "adapter", "model":
			target[key] = value
		case "tier", "weight":
			if target[key], err = strconv.Atoi(value); err != nil {
				err = fmt.Errorf("its %s must be a whole number", key)
			}
		case "price":
			target[key], err = parsePrice(value)
		default:
			err = fmt.Errorf("%q is none of deployment=, adapter=, provider=, model=, tier=, weight= and price=; put a space between two targets", parts[i])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the target %q: %w", text, err)
	}
	return target, nil
}

func applyModel(ctx context.Context, s *session, args []string) error {
	var targets []object
	for _, text := range args[1:] {
		target, err := parseTarget(text)
		if err != nil {
			return err
		}
		targets = append(targets, target)
	}
	payload, err := s.send(ctx, "applyVirtualModel", "VirtualModelInput", object{
		"name": args[0], "projectId": optional(s.project), "targets": targets, "sharedWith": s.sharedWith(), "acknowledgedWarnings": s.acknowledged,
	}, `virtualModel {`+virtualModelFields+`}`+warningFields)
	if model := payload.Get("virtualModel"); err == nil && s.wantsJSON() {
		s.printJSON(model)
	} else if err == nil {
		s.printTargets([]gjson.Result{model})
	}
	return err
}

func listModels(ctx context.Context, s *session, _ []string) error {
	models, err := s.listNamed(ctx, "VirtualModel", "virtualModels", "", virtualModelFields)
	if err == nil && (s.wantsJSON() || len(models) == 0) {
		s.printRows(models, "There are no virtual models.")
	} else if err == nil {
		s.printTargets(models)
	}
	return err
}

// printTargets writes a row for each target of some virtual models.
func (s *session) printTargets(models []gjson.Result) {
	var rows []gjson.Result
	for _, model := range models {
		for _, target := range model.Get("targets").Array() {
			rows = append(rows, gjson.Parse(`{"of":`+model.Raw+`,`+target.Raw[1:]))
		}
	}
	s.printTable(rows, field("NAME", "of.name"), field("PROJECT", "of.project.name"), column{"TARGET", targetName}, field("TIER", "tier"), field("WEIGHT", "weight"),
		column{"PRICE", priceText}, column{"SHARED WITH", func(row gjson.Result) string { return strings.Join(texts(row.Get("of.sharedWith.#.name")), ",") }},
		field("AVAILABLE", "available"), field("MESSAGE", "statusMessage"))
}

func targetName(target gjson.Result) string {
	if provider := target.Get("provider.name").Str; provider != "" {
		return provider + "/" + target.Get("model").Str
	}
	return strings.Join(append(texts(target.Get("deployment.name")), texts(target.Get("adapter"))...), ":")
}
