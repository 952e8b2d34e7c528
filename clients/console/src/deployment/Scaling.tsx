import type { ScalingInput } from "../api/generated";
import { DialogButton } from "../ui/Dialog";
import { Facts } from "../ui/Facts";
import { Field, Version } from "../ui/Form";
import { span } from "../ui/format";
import { Rows } from "../ui/Rows";
import { Empty } from "../ui/Table";
import type { Values } from "../ui/Values";
import { Rules } from "./Rules";
import { type DeploymentProps, useRights } from "./state";
import { useUpdate } from "./useUpdate";

export function Scaling({ deployment }: DeploymentProps) {
  const { minReplicas, maxReplicas, idleSeconds, schedules, external } = deployment.scaling;
  const may = useRights(deployment);
  if (external || deployment.sourceRef) {
    return <Empty>{external ? "An external scaler" : "KServe"} sets this deployment's replica count.</Empty>;
  }
  const facts: [string, string | number][] = [
    ["Replicas wanted", deployment.replicaCount],
    ["Fewest", minReplicas ?? 1],
    ["Most", maxReplicas ?? "Not set"],
    ["Sleeps", idleSeconds === null ? "Never" : `After ${span(idleSeconds)} without a request`],
    ...schedules.map((s, i): [string, string] => [
      `Schedule ${i + 1}`,
      `At least ${s.minReplicas} for ${span(s.durationSeconds)} from ${s.cron} (${s.timeZone})`,
    ]),
  ];
  return (
    <>
      <section className="card" aria-label="Bounds">
        <header>
          <h2>Bounds</h2>
          {may.change && <EditBounds deployment={deployment} />}
        </header>
        <Facts facts={facts} />
      </section>
      <Rules deployment={deployment} />
    </>
  );
}

function EditBounds({ deployment }: DeploymentProps) {
  const { scaling } = deployment;
  const update = useUpdate(deployment);
  const read = (form: Values): ScalingInput => ({
    minReplicas: form.number("scaling.minReplicas"),
    maxReplicas: form.number("scaling.maxReplicas"),
    idleSeconds: form.number("scaling.idleSeconds"),
    // Scaling is replaced whole. A deployment that never sleeps has no minAwakeSeconds.
    priority: scaling.priority,
    minAwakeSeconds: form.number("scaling.idleSeconds") ? scaling.minAwakeSeconds : null,
    schedules: form.rows("scaling.schedules").map((at) => ({
      cron: form.text(`${at}.cron`) ?? "",
      timeZone: form.text(`${at}.timeZone`),
      durationSeconds: Math.round(Number(form.get(`${at}.durationSeconds`)) * 60),
      minReplicas: Number(form.get(`${at}.minReplicas`)),
    })),
  });
  return (
    <DialogButton
      label="Edit"
      title="Bounds of the replica count"
      confirm="Save"
      onConfirm={(form, seen) => update(form, { scaling: read(form) }, seen)}
    >
      <Version of={deployment} />
      <div className="fields">
        <Field
          label="Fewest replicas"
          name="scaling.minReplicas"
          type="number"
          placeholder="1"
          defaultValue={scaling.minReplicas ?? ""}
        />
        <Field
          label="Most replicas"
          name="scaling.maxReplicas"
          type="number"
          defaultValue={scaling.maxReplicas ?? ""}
        />
      </div>
      <Field
        label="Idle seconds"
        name="scaling.idleSeconds"
        type="number"
        hint="After this long without a request it goes to zero, and the next request wakes it."
        defaultValue={scaling.idleSeconds ?? ""}
      />
      <Rows noun="schedule" initial={scaling.schedules.length}>
        {(i) => {
          const [at, schedule] = [`scaling.schedules[${i}]`, scaling.schedules[i]];
          return (
            <>
              <Field
                label={`Schedule ${i + 1}: begins`}
                name={`${at}.cron`}
                hint="As in cron."
                placeholder="0 8 * * MON-FRI"
                defaultValue={schedule?.cron}
                required
              />
              <Field
                label="Time zone"
                name={`${at}.timeZone`}
                defaultValue={schedule?.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone}
              />
              <Field
                label="Minutes that it lasts"
                name={`${at}.durationSeconds`}
                type="number"
                step="any"
                min={1}
                defaultValue={schedule && schedule.durationSeconds / 60}
                required
              />
              <Field
                label="Fewest replicas meanwhile"
                name={`${at}.minReplicas`}
                type="number"
                defaultValue={schedule?.minReplicas}
                required
              />
            </>
          );
        }}
      </Rows>
    </DialogButton>
  );
}
