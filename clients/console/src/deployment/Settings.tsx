import type { DeploymentFragment, DeploymentOptionsInput } from "../api/generated";
import { useViewer } from "../api/viewer";
import { describePrice, PriceFields, readPrice, SharingField } from "../models/Price";
import { DialogButton } from "../ui/Dialog";
import { Facts } from "../ui/Facts";
import { Checkbox, Field, Version } from "../ui/Form";
import { inPercent, percent, plural, span } from "../ui/format";
import type { Values } from "../ui/Values";
import { type DeploymentProps, useRights } from "./state";
import { useUpdate } from "./useUpdate";

type Options = DeploymentFragment["options"];

/** Each option that is a number, with its label, and what it means to leave it blank. */
const numbers = [
  ["maxConcurrency", "Requests on a replica at once", "No limit"],
  ["queueTimeoutSeconds", "Wait in the queue"],
  ["holdTimeoutSeconds", "Wait for it to wake"],
  ["requestTimeoutSeconds", "Time for a request"],
  ["maxAttempts", "Attempts for a request", "The engine's default"],
  ["stallTimeoutSeconds", "Silence before a retry", "No limit"],
  ["startTimeoutSeconds", "Time for a replica to start"],
  ["maxRetries", "Failed starts before giving up"],
  ["progressDeadlineSeconds", "Time for a rollout to move on"],
  ["drainTimeoutSeconds", "Time to drain"],
  ["revisionHistoryLimit", "Revisions to keep"],
] as const;

export function Settings({ deployment }: DeploymentProps) {
  const { options, networkAccess, price } = deployment;
  const [may, { isAdmin }] = [useRights(deployment), useViewer()];
  const update = useUpdate(deployment);
  const shared = networkAccess.sharedWith.map(({ name }) => name).join(", ");
  const { capture } = options;
  const facts = numbers.map(([name, label, blank]): [string, string | number | undefined] => {
    const value = options[name];
    return [label, value === null ? blank : name.endsWith("Seconds") ? span(value) : value];
  });
  const readSharing = (form: Values) => ({
    sharedWith: form.list("sharedWith", /,/) ?? [],
    price: readPrice(form, "price") ?? null,
  });

  return (
    <div className="columns">
      <section className="card" aria-label="Sharing">
        <header>
          <h2>Sharing and price</h2>
          {may.change && isAdmin && (
            <DialogButton
              label="Share"
              title={`Share ${deployment.name}`}
              confirm="Save"
              onConfirm={(form, seen) => update(form, readSharing(form), seen)}
            >
              <Version of={deployment} />
              <SharingField name="sharedWith" projects={shared} />
              <div className="fields">
                <PriceFields at="price" price={price} />
              </div>
            </DialogButton>
          )}
        </header>
        <Facts
          facts={[
            ["Shared with", shared || "No other project"],
            ["Price", describePrice(price)],
          ]}
        />
      </section>
      <section className="card" aria-label="Options">
        <header>
          <h2>Options</h2>
          {may.change && (
            <DialogButton
              label="Edit"
              title="Options"
              confirm="Save"
              onConfirm={(form, seen) => update(form, { options: readOptions(form, options) }, seen)}
            >
              <Version of={deployment} />
              <OptionFields options={options} />
            </DialogButton>
          )}
        </header>
        <Facts
          facts={[
            ...facts,
            [
              "Captures",
              capture
                ? `${percent(capture.sampleRate)} of requests, for ${plural(capture.retentionDays, "day")}`
                : "None",
            ],
          ]}
        />
      </section>
    </div>
  );
}

function OptionFields({ options }: { options: Options }) {
  const { capture } = options;
  return (
    <>
      <div className="fields">
        {numbers.map(([name, label, blank = "The default"]) => (
          <Field
            key={name}
            label={name.endsWith("Seconds") ? `${label}, in seconds` : label}
            name={`options.${name}`}
            type="number"
            placeholder={blank}
            defaultValue={options[name] ?? ""}
          />
        ))}
      </div>
      <div className="fields">
        <Field
          label="Percent of requests to capture"
          name="options.capture.sampleRate"
          type="number"
          min={0}
          max={100}
          step="any"
          placeholder="None"
          defaultValue={inPercent(capture?.sampleRate)}
        />
        <Field
          label="Days to keep captures"
          name="options.capture.retentionDays"
          type="number"
          placeholder="7"
          defaultValue={capture?.retentionDays}
        />
      </div>
      <Checkbox label="Keep the bodies of captured requests" name="bodies" defaultChecked={capture?.bodies ?? true} />
    </>
  );
}

function readOptions(form: Values, { routing }: Options): DeploymentOptionsInput {
  const sampleRate = form.share("options.capture.sampleRate");
  return {
    ...Object.fromEntries(numbers.map(([name]) => [name, form.number(`options.${name}`)])),
    routing,
    capture: sampleRate
      ? { sampleRate, bodies: form.has("bodies"), retentionDays: form.number("options.capture.retentionDays") }
      : undefined,
  };
}
