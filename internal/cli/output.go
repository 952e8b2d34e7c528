package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"infergate/internal/fault"
)

// column is one column of a table.
type column struct {
	title string
	cell  func(row gjson.Result) string
}

func field(title, path string) column {
	return column{title, func(row gjson.Result) string { return row.Get(path).String() }}
}

func age(title, path string) column {
	return column{title, func(row gjson.Result) string {
		if row.Get(path).Type == gjson.Null {
			return ""
		}
		return shortDuration(time.Since(row.Get(path).Time()))
	}}
}

func shortDuration(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

func (s *session) wantsJSON() bool {
	return s.output == "json"
}

func (s *session) printJSON(value gjson.Result) {
	_, _ = s.out.Write(pretty.Pretty([]byte(value.Raw)))
}

func jsonList(items []gjson.Result) gjson.Result {
	raw := make([]string, len(items))
	for i, item := range items {
		raw[i] = item.Raw
	}
	return gjson.Parse("[" + strings.Join(raw, ",") + "]")
}

// printRows writes a table, a JSON list or CSV.
func (s *session) printRows(rows []gjson.Result, ifNone string, columns ...column) {
	switch {
	case s.wantsJSON():
		s.printJSON(jsonList(rows))
	case s.output == "csv":
		s.printCSV(rows, columns...)
	case len(rows) == 0:
		s.say("%s", ifNone)
	default:
		s.printTable(rows, columns...)
	}
}

func (s *session) printTable(rows []gjson.Result, columns ...column) {
	table := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', 0)
	line := func(cell func(column) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			first, _, _ := strings.Cut(cell(c), "\n")
			cells[i] = printable(first)
			if cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	line(func(c column) string { return c.title })
	for _, row := range rows {
		line(func(c column) string { return c.cell(row) })
	}
	_ = table.Flush()
}

func (s *session) printCSV(rows []gjson.Result, columns ...column) {
	records := make([][]string, len(rows)+1)
	for _, c := range columns {
		records[0] = append(records[0], strings.ReplaceAll(strings.ToLower(c.title), " ", "_"))
		for i, row := range rows {
			records[i+1] = append(records[i+1], cell(c.cell(row)))
		}
	}
	_ = csv.NewWriter(s.out).WriteAll(records)
}

// printResult writes a line for people, or the value for scripts.
func (s *session) printResult(value gjson.Result, format string, args ...any) {
	if s.wantsJSON() {
		s.printJSON(value)
		return
	}
	s.print(format, args...)
}

func (s *session) print(format string, args ...any) {
	fmt.Fprintln(s.out, printable(fmt.Sprintf(format, args...)))
}

func (s *session) say(format string, args ...any) {
	fmt.Fprintln(s.progress, printable(fmt.Sprintf(format, args...)))
}

func (s *session) sayWarnings(warnings gjson.Result) {
	for _, w := range warnings.Array() {
		s.say("warning %s: %s", w.Get("code"), w.Get("message"))
	}
}

// printable replaces control characters, so that text that others wrote cannot send the terminal escape sequences.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func texts(list gjson.Result) []string {
	var items []string
	for _, item := range list.Array() {
		items = append(items, item.String())
	}
	return items
}

// Explain words an error for a terminal, with a line for each problem and the --ack for its warnings.
func Explain(err error) string {
	problem, ok := errors.AsType[*fault.Error](err)
	if !ok || len(problem.Fields)+len(problem.Warnings) == 0 {
		return printable(err.Error())
	}
	var lines, codes []string
	for _, f := range problem.Fields {
		lines = append(lines, strings.TrimSpace(strings.TrimPrefix(string(f.Path), "input.")+" "+f.Message))
	}
	for _, w := range problem.Warnings {
		lines, codes = append(lines, w.Code+": "+w.Message), append(codes, w.Code)
	}
	if len(codes) > 0 {
		lines = append(lines, "To go ahead all the same, add --ack "+strings.Join(codes, ","))
	}
	return printable(strings.Join(lines, "\n"))
}
