import { useMutation } from "@apollo/client/react";
import { useState } from "react";
import {
  ApplyWebhookDocument,
  DeleteWebhookDocument,
  type DeliveryFragment,
  RenewWebhookSecretDocument,
  TestWebhookDocument,
  WebhooksDocument,
} from "../api/generated";
import { usePolledQuery } from "../api/live";
import { Badge } from "../ui/Badge";
import { ActionButton, DeleteButton, DialogButton } from "../ui/Dialog";
import { Search, useSearchText } from "../ui/Filters";
import { Field } from "../ui/Form";
import { usePage } from "../ui/Pager";
import { ProjectField } from "../ui/ProjectField";
import { type Secret, ShownOnce } from "../ui/ShownOnce";
import { Lead, List } from "../ui/Table";
import { Time } from "../ui/Time";
import type { Values } from "../ui/Values";

export function Webhooks() {
  const { data, error } = usePolledQuery(WebhooksDocument, { search: useSearchText(), ...usePage() }, 3);
  const [apply] = useMutation(ApplyWebhookDocument, { fetchPolicy: "no-cache" });
  const [renew] = useMutation(RenewWebhookSecretDocument, { fetchPolicy: "no-cache" });
  const [test] = useMutation(TestWebhookDocument);
  const [remove] = useMutation(DeleteWebhookDocument);
  const [fresh, setFresh] = useState<Secret[]>([]);
  const show = (made?: { secret: string | null; webhook: { id: string; name: string } } | null) => {
    if (made?.secret)
      setFresh([
        { id: made.webhook.id, name: `of ${made.webhook.name}`, text: made.secret },
        ...fresh.filter(({ id }) => id !== made.webhook.id),
      ]);
  };
  const add = async (form: Values) => {
    const input = {
      name: form.text("name") ?? "",
      url: form.text("url"),
      projectId: form.text("projectId"),
      events: form.list("events", /[,\s]/),
    };
    show((await apply({ variables: { input } })).data?.applyWebhook);
  };

  return (
    <>
      <search className="filters">
        <Search placeholder="Search names" />
        <DialogButton label="Add a webhook" title="Add a webhook" confirm="Save" onConfirm={add}>
          <div className="fields">
            <Field label="Name" name="name" hint="One of this name is replaced." required />
            <ProjectField blank="All projects" />
          </div>
          <Field label="URL" name="url" hint="It is kept as a secret is, and never shown again." required />
          <Field label="Events" name="events" placeholder="All" hint="Such as deployment.failed, budget.warning" />
        </DialogButton>
      </search>
      <ShownOnce noun="signing secret" secrets={fresh} />
      <List
        connection={data?.webhooks}
        error={error}
        noun="webhook"
        empty="There is none. A webhook is told when a deployment fails, a rollout ends or a budget runs low."
        columns={[
          [
            "Webhook",
            ({ name, host, project, events, deliveries }) => (
              <Lead name={name} about={[host, project?.name, events?.join(", ")]}>
                {deliveries.length > 0 && <Deliveries deliveries={deliveries} />}
              </Lead>
            ),
          ],
          ["Last event", ({ deliveries: [last] }) => (last ? <State delivery={last} /> : "–")],
          [
            "",
            ({ id, name }) => (
              <>
                <ActionButton secondary label="Test" action={() => test({ variables: { id } })} />
                <DialogButton
                  label="New secret"
                  title={`Replace the secret of ${name}?`}
                  onConfirm={async () => show((await renew({ variables: { id } })).data?.renewWebhookSecret)}
                >
                  <p>Its receiver cannot verify events until it has the new one.</p>
                </DialogButton>
                <DeleteButton name={name} action={() => remove({ variables: { id } })}>
                  The events that it has not had yet are dropped.
                </DeleteButton>
              </>
            ),
          ],
        ]}
      />
    </>
  );
}

function State({ delivery: { deliveredAt, nextAttemptAt, problem } }: { delivery: DeliveryFragment }) {
  if (deliveredAt) return <Badge tone="good">Delivered</Badge>;
  if (!nextAttemptAt) return <Badge tone="bad">Given up</Badge>;
  return problem ? <Badge tone="warn">Trying again</Badge> : <Badge tone="busy">Sending</Badge>;
}

function Deliveries({ deliveries }: { deliveries: DeliveryFragment[] }) {
  return (
    <details>
      <summary className="muted">Its latest events</summary>
      <ul className="stack">
        {deliveries.map((delivery) => (
          <li key={delivery.id}>
            <State delivery={delivery} /> {delivery.event}, <Time value={delivery.createdAt} />
            <small className="muted">{delivery.problem}</small>
          </li>
        ))}
      </ul>
    </details>
  );
}
