import { useMutation } from "@apollo/client/react";
import { SetScalingDocument } from "../api/generated";
import { DialogButton } from "../ui/Dialog";
import { Facts } from "../ui/Facts";
import { Field } from "../ui/Form";
import { toastWarnings } from "../ui/Notice";
import { Rules } from "./Rules";
import { type DeploymentProps, useRights } from "./state";

export function Scaling({ deployment }: DeploymentProps) {
  const { minReplicas, maxReplicas, idleSeconds, schedules, external } = deployment.scaling;
  const may = useRights(deployment);
  if (external || deployment.sourceRef) {
    return (
      <p className="card empty muted">
        {external ? "An external scaler" : "KServe"} sets this deployment's replica count.
      </p>
    );
  }
  const facts: [string, string | number][] = [
    ["Replicas wanted", deployment.replicaCount],
    ["Fewest", minReplicas ?? 1],
    ["Most", maxReplicas ?? "Not set"],
    ["Sleeps", idleSeconds === null ? "Never" : `After ${idleSeconds} s without a request`],
    ...schedules.map((s, i): [string, string] => [
      `Schedule ${i + 1}`,
      `At least ${s.minReplicas} for ${s.durationSeconds} s from ${s.cron} (${s.timeZone})`,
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

function EditBounds({ deployment: { id, scaling } }: DeploymentProps) {
  const [setScaling] = useMutation(SetScalingDocument);
  return (
    <DialogButton
      label="Edit"
      title="Bounds of the replica count"
      confirm="Save"
      onConfirm={async (form) => {
        const input = {
          minReplicas: form.number("scaling.minReplicas"),
          maxReplicas: form.number("scaling.maxReplicas"),
          idleSeconds: form.number("scaling.idleSeconds"),
          // Scaling is replaced whole. A deployment that never sleeps has no minAwakeSeconds.
          priority: scaling.priority,
          minAwakeSeconds: form.number("scaling.idleSeconds") ? scaling.minAwakeSeconds : null,
          schedules: scaling.schedules.map(({ cron, timeZone, durationSeconds, minReplicas }) => ({
            cron,
            timeZone,
            durationSeconds,
            minReplicas,
          })),
        };
        toastWarnings((await setScaling({ variables: { id, scaling: input } })).data?.updateDeployment);
      }}
    >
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
    </DialogButton>
  );
}
