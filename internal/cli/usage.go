package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const (
	monthLayout = "2006-01"
	countFields = ` requests errors promptTokens cachedTokens completionTokens estimatedTokens `
)

var (
	dimensions   = []string{"project", "credential", "model", "target", "day"}
	countColumns = []column{
		field("REQUESTS", "requests"), field("ERRORS", "errors"), field("PROMPT TOKENS", "promptTokens"), field("CACHED TOKENS", "cachedTokens"),
		field("COMPLETION TOKENS", "completionTokens"), field("ESTIMATED TOKENS", "estimatedTokens"),
	}
)

func usageCommand() *cobra.Command {
	cmd := command("usage", "Report requests, tokens and cost", cobra.NoArgs, reportUsage, withCSV, withExample(
		`  infergate usage --by project,model --month 2026-12 -o csv
  infergate usage --by credential --from 7d
  infergate usage --deployment chat`))
	flags := cmd.Flags()
	flags.StringSlice("by", []string{"project", "model"}, "`dimensions`: "+strings.Join(dimensions, ", "))
	flags.String("month", "", "a `month` in UTC, such as 2026-12 (default: this one)")
	flags.String("from", "", "a `time` ago, such as 12h or 30d, or a date")
	flags.String("to", "", "likewise, the first `time` that is left out (default: now)")
	flags.String("deployment", "", "show what the tokens of the deployment with this `name` cost in devices")
	cmd.MarkFlagsMutuallyExclusive("month", "from")
	cmd.MarkFlagsMutuallyExclusive("month", "to")
	cmd.MarkFlagsMutuallyExclusive("by", "deployment")
	return cmd
}

// span returns the variables from and to.
func (s *session) span() (object, error) {
	if from := s.flag("from"); from != "" {
		return object{"from": relativeTime(from, -1), "to": optional(relativeTime(s.flag("to"), -1))}, nil
	} else if s.flag("to") != "" {
		return nil, errors.New("--to needs --from")
	}
	start, err := time.Parse(monthLayout, cmp.Or(s.flag("month"), time.Now().UTC().Format(monthLayout)))
	if err != nil {
		return nil, fmt.Errorf("--month is %q, but must be a year and a month, such as 2026-12", s.flag("month"))
	}
	return object{"from": start, "to": start.AddDate(0, 1, 0)}, nil
}

func reportUsage(ctx context.Context, s *session, _ []string) error {
	variables, err := s.span()
	if err != nil {
		return err
	}
	if name := s.flag("deployment"); name != "" {
		return reportDevices(ctx, s, name, variables)
	}
	by, _ := s.cmd.Flags().GetStringSlice("by")
	groupBy, columns := []string{}, []column{}
	for _, name := range by {
		if name = strings.ToLower(strings.TrimSpace(name)); !slices.Contains(dimensions, name) {
			return fmt.Errorf("--by has %q, but takes only %s", name, strings.Join(dimensions, ", "))
		}
		c := field(strings.ToUpper(name), name)
		if name == "day" {
			c.cell = func(row gjson.Result) string { return row.Get("day").Time().Format(time.DateOnly) }
		}
		groupBy, columns = append(groupBy, c.title), append(columns, c)
	}
	variables["by"], variables["project"] = groupBy, optional(s.project)
	rows, err := s.call(ctx, `query($from: DateTime!, $to: DateTime, $by: [UsageDimension!]!, $project: ID) {
		usageReport(from: $from, to: $to, groupBy: $by, projectId: $project) {`+strings.ToLower(strings.Join(groupBy, " "))+countFields+` cost }
	}`, variables)
	if err == nil {
		s.printRows(rows.Array(), "There was no usage in that time.", append(append(columns, countColumns...), field("COST", "cost"))...)
	}
	return err
}

func reportDevices(ctx context.Context, s *session, name string, variables object) (err error) {
	if variables["id"], err = s.deploymentID(ctx, name); err != nil {
		return err
	}
	d, err := s.call(ctx, `query($id: ID!, $from: DateTime!, $to: DateTime) {
		deployment(id: $id) { usage(from: $from, to: $to) {`+countFields+` deviceSeconds deviceCost costPerMillionTokens } }
	}`, variables)
	if err != nil {
		return err
	}
	s.printRows(d.Get("usage").Array(), "", append(slices.Clip(countColumns),
		field("DEVICE SECONDS", "deviceSeconds"), field("DEVICE COST", "deviceCost"), field("COST PER MILLION TOKENS", "costPerMillionTokens"))...)
	if d.Get("usage.0.deviceCost").Type == gjson.Null {
		s.say("For its cost, give its resource group a device-hour-price in the server's configuration.")
	}
	return nil
}
