package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const (
	budgetFields = ` budget { period maxCost maxTokens spentCost spentTokens resetsAt } `
	priceFields  = ` price { input cachedInput output } `
	priceForms   = "INPUT/OUTPUT or INPUT/CACHED/OUTPUT, each for a million tokens"
)

// withBudget marks a command that sets a budget.
func withBudget(s *session) {
	flags := s.cmd.Flags()
	flags.String("budget", "", "the most that its requests may `cost` in a period, or none. With --token-budget, it replaces the whole budget")
	flags.String("token-budget", "", "the most `tokens` that they may use in a period")
	flags.String("period", "", "of the budget: day, week or month (default month)")
}

// addBudget adds to an input what the flags of withBudget say.
func (s *session) addBudget(input object) error {
	bounds := object{}
	for flag, name := range map[string]string{"budget": "maxCost", "token-budget": "maxTokens"} {
		if text := s.flag(flag); s.cmd.Flags().Changed(flag) {
			if input["budget"] = nil; text != none {
				bounds[name] = text
			}
		}
	}
	switch period := s.flag("period"); {
	case len(bounds) > 0:
		bounds["period"], input["budget"] = strings.ToUpper(cmp.Or(period, "month")), bounds
	case period != "":
		return errors.New("--period needs --budget or --token-budget, as the three replace the budget together")
	}
	return nil
}

var budgetColumn = column{"SPENT", func(row gjson.Result) string {
	b := row.Get("budget")
	var parts []string
	if most := b.Get("maxCost").String(); most != "" {
		parts = append(parts, fmt.Sprintf("%s of %s", b.Get("spentCost"), most))
	}
	if most := b.Get("maxTokens").String(); most != "" {
		parts = append(parts, fmt.Sprintf("%s of %s tokens", b.Get("spentTokens"), most))
	}
	if parts == nil {
		return ""
	}
	return strings.Join(parts, ", ") + " this " + strings.ToLower(b.Get("period").Str)
}}

// parsePrice leaves the numbers for the server to check.
func parsePrice(text string) (object, error) {
	switch parts := strings.Split(text, "/"); len(parts) {
	case 2:
		return object{"input": parts[0], "output": parts[1]}, nil
	case 3:
		return object{"input": parts[0], "cachedInput": parts[1], "output": parts[2]}, nil
	}
	return nil, fmt.Errorf("the price is %q, but must be %s, as in 0.15/0.60", text, priceForms)
}

func priceText(row gjson.Result) string {
	return strings.Join(texts(row.Get("price.@values")), "/")
}

func priceCommand() *cobra.Command {
	cmd := command("price NAME PRICE", "Set what a deployment's tokens cost", cobra.ExactArgs(2), setPrice, withNameCompletion,
		withExample("  infergate price chat 0.15/0.60"))
	cmd.Long = "PRICE is " + priceForms + ", or none."
	return cmd
}

func setPrice(ctx context.Context, s *session, args []string) error {
	id, err := s.deploymentID(ctx, args[0])
	input := object{"id": id, "price": nil}
	if err == nil && args[1] != none {
		input["price"], err = parsePrice(args[1])
	}
	if err != nil {
		return err
	}
	payload, err := s.send(ctx, "updateDeployment", "UpdateDeploymentInput", input, `deployment { id name `+priceFields+`}`+warningFields)
	if d := payload.Get("deployment"); err == nil {
		s.printResult(d, "The price of %s: %s", d.Get("name"), cmp.Or(priceText(d), none))
	}
	return err
}
