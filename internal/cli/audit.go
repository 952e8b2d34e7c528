package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func auditCommand() *cobra.Command {
	cmd := command("audit", "List who changed what, the newest first", cobra.NoArgs, listAudit, withCSV, withExample(
		`  infergate audit --since 7d --subject chat
  infergate audit --forbidden`))
	flags := cmd.Flags()
	flags.String("since", "24h", "the first `time`: a span before now, such as 7d, a date, or RFC 3339")
	flags.String("actor", "", "only those of the caller with this `name`")
	flags.String("credential", "", "only those of the key or user with this `ID`")
	flags.String("action", "", "only those of this `mutation`, such as createApiKey")
	flags.String("subject", "", "only those whose subject has this `text`")
	flags.Bool("forbidden", false, "only those that were forbidden")
	return cmd
}

func listAudit(ctx context.Context, s *session, _ []string) error {
	filter := object{"NOT": object{"createdAt": object{"before": relativeTime(s.flag("since"), -1)}}}
	for name, text := range map[string]string{"actor": s.flag("actor"), "credentialId": s.flag("credential"), "action": s.flag("action"), "projectId": s.project} {
		if text != "" {
			filter[name] = object{"equals": text}
		}
	}
	filter["subject"] = object{"contains": optional(s.flag("subject"))}
	if s.cmd.Flags().Changed("forbidden") {
		filter["forbidden"], _ = s.cmd.Flags().GetBool("forbidden")
	}
	events, err := s.list(ctx, `query($filter: AuditEventFilter, $after: String) {
		auditEvents(filter: $filter, first: 200, after: $after) {
			nodes { id createdAt actor credentialId projectId action subject forbidden count`+changeListFields+`}`+pageInfo+`
		}
	}`, object{"filter": filter})
	if err == nil {
		s.printRows(events, "Nothing of that kind was done in that time; --since goes further back.", field("TIME", "createdAt"), field("ACTOR", "actor"),
			field("CREDENTIAL", "credentialId"), field("ACTION", "action"), field("SUBJECT", "subject"), column{"CHANGES", s.auditedChanges})
	}
	return err
}

// auditedChanges keeps a table's cell short. CSV and JSON have every change.
func (s *session) auditedChanges(event gjson.Result) string {
	const inTable = 3
	if event.Get("forbidden").Bool() {
		return fmt.Sprintf("forbidden (%d)", event.Get("count").Int())
	}
	var lines []string
	for _, change := range event.Get("changes").Array() {
		lines = append(lines, changeLine(change))
	}
	if s.output == "table" && len(lines) > inTable {
		lines = append(lines[:inTable], fmt.Sprintf("and %d more", len(lines)-inTable))
	}
	return strings.Join(lines, "; ")
}
