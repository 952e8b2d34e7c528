import { useLazyQuery, useMutation } from "@apollo/client/react";
import { useState } from "react";
import { readError } from "../api/errors";
import {
  LastRunDocument,
  ReplaceReplicaDocument,
  type ReplicaRowFragment,
  ReplicasDocument,
  SwitchTrafficDocument,
  type TrafficStatus,
} from "../api/generated";
import { useLiveQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { Badge } from "../ui/Badge";
import { Code } from "../ui/Code";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Toggle, useParam } from "../ui/Filters";
import { percent, plural, words } from "../ui/format";
import { ErrorNotice, toast } from "../ui/Notice";
import { usePage } from "../ui/Pager";
import { Lead, List } from "../ui/Table";
import { Time } from "../ui/Time";
import { plain } from "../ui/wording";
import { Logs } from "./Logs";
import { type DeploymentProps, replicaState, useRights } from "./state";

export function Replicas({ deployment }: DeploymentProps) {
  const { id } = deployment;
  const { canWrite } = useViewer();
  const may = useRights(deployment);
  const ended = Boolean(useParam("ended"));
  const { data, error } = useLiveQuery(ReplicasDocument, { id, ended, ...usePage() }, id);
  // The logs stay when their replica ends and leaves the list, which is when they are wanted most.
  const [chosen, setChosen] = useState<ReplicaRowFragment>();
  const followed = data?.replicas.nodes.find((replica) => replica.id === chosen?.id) ?? chosen;

  return (
    <>
      <Toggle label="Show those that have ended" name="ended" />
      <List
        connection={data?.replicas}
        error={error}
        noun="replica"
        empty="No replica runs."
        columns={[
          [
            "Replica",
            (r) => (
              <Lead name={r.name} about={describe(r)}>
                {r.statusMessage && (
                  <small className={`message ${replicaState(r).tone}`}>{plain(r.statusMessage)}</small>
                )}
                {canWrite && r.restartCount > 0 && <LastRun key={r.restartCount} id={r.id} />}
              </Lead>
            ),
          ],
          ["State", (r) => <Badge tone={replicaState(r).tone}>{replicaState(r).label}</Badge>],
          [
            "Traffic",
            (r) => (
              <span className="actions">
                {may.change && isLive(r) && <TrafficSwitch replica={r} />}
                {percent(r.trafficRatio)}
              </span>
            ),
          ],
          ["Started", (r) => <Time value={r.createdAt} />],
          [
            "",
            (r) => (
              <>
                {canWrite && (
                  <button
                    type="button"
                    aria-pressed={r.id === chosen?.id}
                    onClick={() => setChosen(r.id === chosen?.id ? undefined : r)}
                  >
                    Logs
                  </button>
                )}
                {may.roll && isLive(r) && <Replace replica={r} />}
              </>
            ),
          ],
        ]}
      />
      {followed && <Logs key={followed.id} replica={followed} />}
    </>
  );
}

const isLive = ({ terminatedAt, status }: ReplicaRowFragment) => !terminatedAt && status !== "TERMINATING";

const describe = ({ revision, role, node, restartCount }: ReplicaRowFragment) => [
  revision && `Revision ${revision.revisionNumber}`,
  role !== "AGGREGATE" && words(role),
  node,
  restartCount && plural(restartCount, "restart"),
];

function LastRun({ id }: { id: string }) {
  const [load, { data, error }] = useLazyQuery(LastRunDocument, {
    fetchPolicy: "no-cache",
    nextFetchPolicy: "no-cache",
    errorPolicy: "all",
  });
  return (
    <details onToggle={(event) => event.newState === "open" && load({ variables: { id } })}>
      <summary>Why it restarted</summary>
      <ErrorNotice error={error} />
      {data && <Code>{data.replica?.logs || "It printed nothing. The deployment's events have its exit code."}</Code>}
    </details>
  );
}

function TrafficSwitch({ replica }: { replica: ReplicaRowFragment }) {
  const [mutate] = useMutation(SwitchTrafficDocument);
  const [asking, setAsking] = useState(false);
  const on = replica.trafficStatus === "ACTIVE";
  const set = (trafficStatus: TrafficStatus) =>
    mutate({ variables: { input: { routeId: replica.id, trafficStatus } } });
  return (
    <>
      <button
        type="button"
        role="switch"
        aria-checked={on}
        aria-label={`Send requests to ${replica.name}`}
        onClick={() => (on ? setAsking(true) : set("ACTIVE").catch((error) => toast(readError(error).message)))}
      />
      {asking && (
        <Dialog
          title={`Switch off ${replica.name}?`}
          confirm="Switch off"
          onConfirm={() => set("INACTIVE")}
          onClose={() => setAsking(false)}
        >
          <p>It keeps running, but gets no new requests. If no other replica is on, the deployment refuses them.</p>
        </Dialog>
      )}
    </>
  );
}

function Replace({ replica: { id, name } }: { replica: ReplicaRowFragment }) {
  const [replace] = useMutation(ReplaceReplicaDocument, { variables: { id } });
  return (
    <DialogButton label="Replace" title={`Replace ${name}?`} onConfirm={() => replace()}>
      <p>Another replica starts, and this one drains and stops.</p>
    </DialogButton>
  );
}
