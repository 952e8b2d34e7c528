import { useMutation, useQuery } from "@apollo/client/react";
import { ActivateRevisionDocument, RevisionChangesDocument, type RevisionFragment } from "../api/generated";
import { DialogButton } from "../ui/Dialog";
import { Diff } from "../ui/Diff";
import { Pending, toastWarnings } from "../ui/Notice";
import { describeStrategy } from "./Strategy";
import type { DeploymentProps } from "./state";

/** What a revision changes of another. Without that other, it is all of the revision's settings. */
export function Changes({ id, since }: { id: string; since?: string }) {
  const { data, error, refetch } = useQuery(RevisionChangesDocument, {
    variables: { id, since },
    fetchPolicy: "no-cache",
    nextFetchPolicy: "no-cache",
  });
  if (!data) return <Pending error={error} retry={refetch} />;
  return data.revision?.changes?.length ? (
    <Diff changes={data.revision.changes} />
  ) : (
    <p className="muted">They are the same.</p>
  );
}

/** Rolls out a stored revision. A return to one that ran before is an undo, which waits at no step. */
export function Activate({
  deployment,
  revision,
  undo = true,
}: DeploymentProps & { revision: RevisionFragment; undo?: boolean }) {
  const [activate] = useMutation(ActivateRevisionDocument, {
    variables: { input: { deploymentId: deployment.id, revisionId: revision.id, undo } },
  });
  const number = revision.revisionNumber;
  return (
    <DialogButton
      label={undo ? "Roll back" : "Roll out"}
      title={undo ? `Roll back to revision ${number}?` : `Roll out revision ${number}?`}
      onConfirm={async () => toastWarnings((await activate()).data?.activateRevision)}
    >
      <p>{undo ? "It takes over as soon as it is healthy." : describeStrategy(deployment.policy)}</p>
      <Changes id={revision.id} since={deployment.currentRevision?.id} />
    </DialogButton>
  );
}
