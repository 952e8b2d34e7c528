package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"infergate/internal/fault"
)

const figureFields = `{ requests errorRate ttftP95Seconds tokenTimeP95Seconds }`

func rolloutCompare(ctx context.Context, s *session, args []string) error {
	d, err := s.deployment(ctx, args[0], `rollout {
		phase from { revisionNumber } to { revisionNumber } fromFigures `+figureFields+` toFigures `+figureFields+`
		trial { verdict message requests agreement current `+figureFields+` candidate `+figureFields+` disagreements { reason request current candidate } }
	}`)
	rollout, trial := d.Get("rollout"), d.Get("rollout.trial")
	switch {
	case err != nil && (fault.CodeOf(err) != fault.Forbidden || !trial.IsObject()): // a VIEWER gets the figures alone
		return err
	case !rollout.Get("fromFigures").IsObject():
		return fmt.Errorf("%s has had only one revision rolled out, so there is nothing to compare", args[0])
	case s.wantsJSON():
		s.printJSON(rollout)
		return nil
	}
	from, to := rollout.Get("from.revisionNumber").String(), rollout.Get("to.revisionNumber").String()
	s.print("Revision %s to %s: %s\n", from, to, rollout.Get("phase"))
	var rows []gjson.Result
	for _, side := range [][3]string{{"trial", from, "trial.current"}, {"trial", to, "trial.candidate"}, {"live", from, "fromFigures"}, {"live", to, "toFigures"}} {
		if figures := rollout.Get(side[2]); figures.IsObject() {
			rows = append(rows, gjson.Parse(fmt.Sprintf(`{"kind":%q,"revision":%q,%s`, side[0], side[1], figures.Raw[1:])))
		}
	}
	s.printTable(rows, field("FROM", "kind"), field("REVISION", "revision"), field("REQUESTS", "requests"), percent("ERRORS", "errorRate"),
		seconds("FIRST TOKEN P95", "ttftP95Seconds"), seconds("EACH FURTHER P95", "tokenTimeP95Seconds"))
	if trial.IsObject() {
		s.printTrial(trial, from, to)
	}
	if err != nil {
		s.say("\nThe answers that differ are left out: %v", err)
	}
	return nil
}

func (s *session) printTrial(trial gjson.Result, from, to string) {
	s.print("\n%s", strings.TrimSpace(fmt.Sprintf("The trial is %s. %s", trial.Get("verdict"), trial.Get("message"))))
	if agreement := trial.Get("agreement"); trial.Get("verdict").Str == "RUNNING" && agreement.Type != gjson.Null {
		s.print("So far, the agreement is %.2f over %d requests.", agreement.Num, trial.Get("requests").Int())
	}
	for _, pair := range trial.Get("disagreements").Array() {
		s.print("\n%s", pair.Get("reason"))
		for _, text := range [][2]string{{"Request", "request"}, {"Revision " + from, "current"}, {"Revision " + to, "candidate"}} {
			s.print("  %-14s%s", text[0]+":", strings.ReplaceAll(pair.Get(text[1]).Str, "\n", "\n"+strings.Repeat(" ", 16)))
		}
	}
}

func percent(title, path string) column {
	return measure(title, path, func(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) })
}

func seconds(title, path string) column {
	return measure(title, path, func(n float64) string {
		return time.Duration(n * float64(time.Second)).Round(100 * time.Microsecond).String()
	})
}

// measure is a column of numbers that may be null.
func measure(title, path string, format func(float64) string) column {
	return column{title, func(row gjson.Result) string {
		if value := row.Get(path); value.Type == gjson.Number {
			return format(value.Num)
		}
		return ""
	}}
}
