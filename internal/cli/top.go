package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const slotUseFields = ` { resourceType total used holders { name projectName used waiting } } `

func topCommand() *cobra.Command {
	return command("top", "Show each resource group's devices: who holds them, and who waits", cobra.NoArgs, top)
}

func top(ctx context.Context, s *session, _ []string) error {
	groups, err := s.call(ctx, `{ resourceGroups { name capacityMessage capacity`+slotUseFields+`} }`, nil)
	if err != nil {
		return err
	}
	if s.wantsJSON() {
		s.printJSON(groups)
		return nil
	}
	var rows []gjson.Result
	for _, group := range groups.Array() {
		for _, use := range group.Get("capacity").Array() {
			rows = append(rows, gjson.Parse(`{"group":`+group.Get("name").Raw+`,`+use.Raw[1:]))
		}
		if message := group.Get("capacityMessage").Str; message != "" {
			s.say("%s: %s", group.Get("name"), message)
		}
	}
	amountColumn := func(title, name string) column {
		return column{title, func(use gjson.Result) string { return cmp.Or(amount(use, use.Get(name)), "unknown") }}
	}
	s.printRows(rows, "No resource group has devices.", field("GROUP", "group"), field("RESOURCE", "resourceType"),
		amountColumn("TOTAL", "total"), amountColumn("USED", "used"), s.holdersColumn("HELD BY", "used"), s.holdersColumn("WAITING", "waiting"))
	return nil
}

// holdersColumn gives the project of each deployment that is not in --project.
func (s *session) holdersColumn(title, name string) column {
	return column{title, func(use gjson.Result) string {
		var parts []string
		for _, holder := range use.Get("holders").Array() {
			who := cmp.Or(holder.Get("name").Str, "others")
			if project := holder.Get("projectName").Str; project != "" && project != cmp.Or(s.project, "default") {
				who = project + "/" + who
			}
			if holder.Get(name).Float() > 0 {
				parts = append(parts, fmt.Sprintf("%s (%s)", who, amount(use, holder.Get(name))))
			}
		}
		return strings.Join(parts, ", ")
	}}
}

// amount writes some of a SlotUse's resource, with memory in GiB.
func amount(use, quantity gjson.Result) string {
	if use.Get("resourceType").Str == "mem" && quantity.Type != gjson.Null {
		return fmt.Sprintf("%.4g GiB", quantity.Float()/(1<<30))
	}
	return quantity.Str
}

var quotaColumn = column{"QUOTA", func(project gjson.Result) string {
	var parts []string
	for _, use := range project.Get("quota").Array() {
		parts = append(parts, fmt.Sprintf("%s %s of %s", use.Get("resourceType"), amount(use, use.Get("used")), amount(use, use.Get("total"))))
	}
	return strings.Join(parts, ", ")
}}
