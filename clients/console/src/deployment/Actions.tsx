import { useMutation } from "@apollo/client/react";
import { useLocation } from "wouter";
import { WarningError } from "../api/errors";
import {
  DeleteDocument,
  RestartDocument,
  RetryDocument,
  ScaleDocument,
  StartDocument,
  StopDocument,
} from "../api/generated";
import { ActionButton, DialogButton } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { toastWarnings } from "../ui/Notice";
import { NewRevision } from "./NewRevision";
import { type DeploymentProps, isStopped, isTroubled, useRights } from "./state";

export function Actions({ deployment }: DeploymentProps) {
  const { id, name } = deployment;
  const [, navigate] = useLocation();
  const may = useRights(deployment);
  const [restart] = useMutation(RestartDocument, { variables: { id } });
  const [retry] = useMutation(RetryDocument, { variables: { id } });
  const [stop] = useMutation(StopDocument, { variables: { id } });
  const [start] = useMutation(StartDocument, { variables: { id } });
  const [remove] = useMutation(DeleteDocument, { variables: { id } });
  const stopped = isStopped(deployment);
  if (!may.change) return null;

  return (
    <div className="actions">
      {stopped && <ActionButton label="Start" action={() => start()} />}
      {may.roll && isTroubled(deployment) && <ActionButton label="Try again" action={() => retry()} />}
      {may.roll && <NewRevision deployment={deployment} />}
      {may.roll && !deployment.scaling.external && <Scale deployment={deployment} />}
      {may.roll && !stopped && deployment.latestRevision && (
        <DialogButton label="Restart" title={`Restart ${name}?`} onConfirm={() => restart()}>
          <p>Every replica is replaced, a few at a time. Requests that are running get to finish.</p>
        </DialogButton>
      )}
      {!stopped && (
        <DialogButton label="Stop" title={`Stop ${name}?`} onConfirm={() => stop()}>
          <p>Its replicas drain and stop, and it refuses requests until it is started again.</p>
        </DialogButton>
      )}
      <DialogButton
        label="Delete"
        title={`Delete ${name}?`}
        danger
        onConfirm={() => remove().then(() => navigate("/deployments"))}
      >
        <p>Its replicas drain and stop, its access tokens are revoked, and its name is freed. This cannot be undone.</p>
      </DialogButton>
    </div>
  );
}

function Scale({ deployment: { id, name, replicaCount, prefillReplicaCount, rollout } }: DeploymentProps) {
  const [scale] = useMutation(ScaleDocument);
  return (
    <DialogButton
      label="Scale"
      title={`Scale ${name}`}
      onConfirm={async (form, seen) => {
        const input = {
          id,
          replicas: form.number("replicas") ?? replicaCount,
          prefillReplicas: form.number("prefillReplicas"),
        };
        if (input.replicas === 0 && rollout?.from && !rollout.endedAt && seen.length === 0) {
          const message = `With no replica, the rollout ends at once: revision ${rollout.to?.revisionNumber} becomes the current one, untried. To keep it from that, abort the rollout first, or use Stop.`;
          throw new WarningError({ code: "ENDS_ROLLOUT", message });
        }
        toastWarnings((await scale({ variables: { input } })).data?.scaleDeployment);
      }}
    >
      <Field label="Replicas" name="replicas" type="number" defaultValue={replicaCount} required />
      {prefillReplicaCount !== null && (
        <Field
          label="Prefill replicas"
          name="prefillReplicas"
          type="number"
          defaultValue={prefillReplicaCount}
          required
        />
      )}
    </DialogButton>
  );
}
