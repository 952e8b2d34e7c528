package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const (
	webhookFields  = ` id name project { name } host urlSecret events `
	deliveryFields = ` id event body createdAt attempts deliveredAt nextAttemptAt problem `
)

func webhookCommand() *cobra.Command {
	apply := command("apply NAME [URL]", "Add or change a webhook, and print a new one's secret", cobra.RangeArgs(1, 2), applyWebhook, withExample(
		`  infergate webhook apply pager https://hooks.example.com/infergate --events deployment.failed,deployment.recovered
  infergate webhook apply chat - < url.txt`))
	apply.Long = "The URL is kept if it is omitted. With -, it is read as a secret is. With --project, it gets only that project's events."
	apply.Flags().String("url-secret", "", "`name` of a locked secret that has the URL")
	apply.Flags().StringSlice("events", nil, "only events of these `types` (default: all)")
	return group("webhook", "Manage the addresses that are told of events",
		apply,
		command("list", "List webhooks", cobra.NoArgs, listWebhooks),
		command("deliveries NAME", "List a webhook's latest events, and what became of each", cobra.ExactArgs(1), listDeliveries),
		command("test NAME", "Send a test event, and fail if its first attempt does", cobra.ExactArgs(1), testWebhook),
		command("secret NAME", "Replace the secret that signs a webhook's events, and print it", cobra.ExactArgs(1), renewWebhookSecret),
		command("delete NAME", "Delete a webhook", cobra.ExactArgs(1), deleteByName("deleteWebhook")),
	)
}

func applyWebhook(ctx context.Context, s *session, args []string) (err error) {
	input := object{"name": args[0], "projectId": optional(s.project), "urlSecret": optional(s.flag("url-secret"))}
	if s.cmd.Flags().Changed("events") {
		input["events"], _ = s.cmd.Flags().GetStringSlice("events")
	}
	if len(args) > 1 {
		input["url"] = args[1]
	}
	if input["url"] == "-" {
		if input["url"], err = s.readSecret(ctx); err != nil {
			return err
		}
	}
	payload, err := s.send(ctx, "applyWebhook", "WebhookInput", input, `secret webhook {`+webhookFields+`}`)
	if err == nil {
		s.say("The webhook %s sends to %s.", payload.Get("webhook.name"), payload.Get("webhook.host"))
		s.printWebhookSecret(payload)
	}
	return err
}

func renewWebhookSecret(ctx context.Context, s *session, args []string) error {
	payload, err := s.send(ctx, "renewWebhookSecret", "WebhookIdInput", object{"id": args[0]}, `secret webhook {`+webhookFields+`}`)
	if err == nil {
		s.printWebhookSecret(payload)
	}
	return err
}

func (s *session) printWebhookSecret(payload gjson.Result) {
	secret := payload.Get("secret").Str
	if secret != "" || s.wantsJSON() {
		s.printResult(payload, "%s", secret)
	}
	if secret != "" {
		s.say("This secret verifies its events. It is shown only this once.")
	}
}

func listWebhooks(ctx context.Context, s *session, _ []string) error {
	webhooks, err := s.listNamed(ctx, "Webhook", "webhooks", "", webhookFields)
	if err == nil {
		events := column{"EVENTS", func(w gjson.Result) string { return strings.Join(texts(w.Get("events")), ",") }}
		s.printRows(webhooks, "There are no webhooks.", field("NAME", "name"), field("PROJECT", "project.name"), field("HOST", "host"), events)
	}
	return err
}

func (s *session) deliveries(ctx context.Context, name string) (gjson.Result, error) {
	found, err := s.listNamed(ctx, "Webhook", "webhooks", name, `deliveries {`+deliveryFields+`}`)
	if err != nil {
		return gjson.Result{}, err
	}
	if len(found) != 1 || name == "" {
		return gjson.Result{}, fmt.Errorf("there is no webhook %q; `infergate webhook list` lists them", name)
	}
	return found[0].Get("deliveries"), nil
}

func listDeliveries(ctx context.Context, s *session, args []string) error {
	deliveries, err := s.deliveries(ctx, args[0])
	if err == nil {
		s.printRows(deliveries.Array(), "It has had no events.", field("ID", "id"), field("EVENT", "event"), age("AGE", "createdAt"), field("ATTEMPTS", "attempts"),
			field("DELIVERED", "deliveredAt"), field("NEXT ATTEMPT", "nextAttemptAt"), field("PROBLEM", "problem"))
	}
	return err
}

func testWebhook(ctx context.Context, s *session, args []string) error {
	payload, err := s.send(ctx, "testWebhook", "WebhookIdInput", object{"id": args[0]}, `delivery {`+deliveryFields+`}`)
	delivery := payload.Get("delivery")
	for err == nil && delivery.IsObject() && delivery.Get("deliveredAt").Str+delivery.Get("problem").Str == "" {
		if err = sleep(ctx, pollInterval); err == nil {
			delivery, err = s.deliveries(ctx, args[0])
			delivery = delivery.Get(`#(id=="` + payload.Get("delivery.id").Str + `")`)
		}
	}
	switch {
	case err != nil:
		return err
	case delivery.Get("deliveredAt").Str == "":
		return fmt.Errorf("the event was not delivered: %s", delivery.Get("problem"))
	}
	s.printResult(delivery, "The receiver took the event.")
	return nil
}
