import { useMutation } from "@apollo/client/react";
import { useState } from "react";
import { useSearchParams } from "wouter";
import { readError } from "../api/errors";
import {
  ReplaceReplicaDocument,
  type ReplicaRowFragment,
  ReplicasDocument,
  SwitchTrafficDocument,
  type TrafficStatus,
} from "../api/generated";
import { useLiveQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { Badge } from "../ui/Badge";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Checkbox } from "../ui/Form";
import { percent, plural, words } from "../ui/format";
import { ErrorNotice, toast } from "../ui/Notice";
import { Pager, usePage, useSetParam } from "../ui/Pager";
import { Time } from "../ui/Time";
import { Logs } from "./Logs";
import { type DeploymentProps, replicaState, useRights } from "./state";

export function Replicas({ deployment }: DeploymentProps) {
  const { id } = deployment;
  const { canWrite } = useViewer();
  const may = useRights(deployment);
  const ended = useSearchParams()[0].has("ended");
  const setParam = useSetParam({ replace: true });
  const { data, error } = useLiveQuery(ReplicasDocument, { id, ended, ...usePage() }, id);
  // The logs stay when their replica ends and leaves the list, which is when they are wanted most.
  const [chosen, setChosen] = useState<ReplicaRowFragment>();
  const followed = data?.replicas.nodes.find((replica) => replica.id === chosen?.id) ?? chosen;

  return (
    <>
      <Checkbox
        label="Show those that have ended"
        checked={ended}
        onChange={() => setParam("ended", ended ? null : "1")}
      />
      <ErrorNotice error={error} />
      {data?.replicas.totalCount === 0 && <p className="card empty muted">No replica runs.</p>}
      {data && data.replicas.totalCount > 0 && (
        <table className="card">
          <thead>
            <tr>
              <th>Replica</th>
              <th>State</th>
              <th>Traffic</th>
              <th>Started</th>
              <th aria-label="Actions" />
            </tr>
          </thead>
          <tbody>
            {data.replicas.nodes.map((replica) => {
              const { label, tone } = replicaState(replica);
              const live = !replica.terminatedAt && replica.status !== "TERMINATING";
              return (
                <tr key={replica.id}>
                  <td className="lead">
                    <span className="name">{replica.name}</span>
                    <small className="muted">{describe(replica)}</small>
                    {replica.statusMessage && <small className={`message ${tone}`}>{replica.statusMessage}</small>}
                  </td>
                  <td data-label="State">
                    <Badge tone={tone}>{label}</Badge>
                  </td>
                  <td data-label="Traffic">
                    <span className="actions">
                      {may.change && live && <TrafficSwitch replica={replica} />}
                      {percent(replica.trafficRatio)}
                    </span>
                  </td>
                  <td data-label="Started" className="muted">
                    <Time value={replica.createdAt} />
                  </td>
                  <td>
                    <div className="actions">
                      {canWrite && (
                        <button
                          type="button"
                          aria-pressed={replica.id === chosen?.id}
                          onClick={() => setChosen(replica.id === chosen?.id ? undefined : replica)}
                        >
                          Logs
                        </button>
                      )}
                      {may.roll && live && <Replace replica={replica} />}
                    </div>
                  </td>
                </tr>
              );
            })}
          </tbody>
        </table>
      )}
      <Pager connection={data?.replicas} noun="replica" />
      {followed && <Logs key={followed.id} replica={followed} />}
    </>
  );
}

function describe({ revision, role, node, restartCount }: ReplicaRowFragment): string {
  const parts = [
    revision && `Revision ${revision.revisionNumber}`,
    role !== "AGGREGATE" && words(role),
    node,
    restartCount && plural(restartCount, "restart"),
  ];
  return parts.filter(Boolean).join(" · ");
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
