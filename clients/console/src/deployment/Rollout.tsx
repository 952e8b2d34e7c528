import { useMutation } from "@apollo/client/react";
import { Link } from "wouter";
import {
  AbortDocument,
  type DeploymentFragment,
  PromoteDocument,
  type ReplicaFragment,
  type RevisionFragment,
  type RolloutPhase,
} from "../api/generated";
import { Badge, type Tone } from "../ui/Badge";
import { ActionButton, DialogButton } from "../ui/Dialog";
import { percent, sum, words } from "../ui/format";
import { Time } from "../ui/Time";
import { plain } from "../ui/wording";
import { Activate } from "./Activate";
import { Strategy, strategyNames } from "./Strategy";
import { type DeploymentProps, isStopped, isTroubled, replicaState, useRights } from "./state";
import { LiveFigures } from "./Trial";

const phaseTones: Record<RolloutPhase, Tone> = {
  PROGRESSING: "busy",
  AWAITING_PROMOTION: "warn",
  ROLLING_BACK: "warn",
  SUCCEEDED: "good",
  ROLLED_BACK: "bad",
  FAILED: "bad",
};

interface Lane {
  /** Undefined for KServe's pods. */
  number?: number;
  revision?: RevisionFragment;
  replicas: ReplicaFragment[];
  share: number;
  incoming: boolean;
}

/** Groups the replicas by revision, oldest first. The two of a rollout under way have a lane even while it is empty. */
function lanesOf({ replicas, rollout, currentRevision, latestRevision }: DeploymentFragment): Lane[] {
  const incoming = rollout && !rollout.endedAt ? rollout.to : null;
  const wanted = [currentRevision, latestRevision, incoming].filter((revision) => revision !== null);
  const known = [...wanted, rollout?.from, rollout?.to];
  const numbers = new Set([...wanted, ...replicas.nodes.map(({ revision }) => revision)].map((r) => r?.revisionNumber));
  const load = (some: ReplicaFragment[]) =>
    sum(some.filter(({ role }) => role !== "PREFILL").map((r) => r.trafficRatio));
  return [...numbers]
    .sort((a = 0, b = 0) => a - b)
    .map((number) => {
      const own = replicas.nodes.filter(({ revision }) => revision?.revisionNumber === number);
      return {
        number,
        revision: known.find((revision) => revision?.revisionNumber === number) ?? undefined,
        replicas: own,
        share: load(own) / (load(replicas.nodes) || 1),
        incoming: currentRevision !== null && incoming !== null && number === incoming.revisionNumber,
      };
    });
}

const nameOf = ({ number }: Lane) => (number === undefined ? "Other replicas" : `Revision ${number}`);

function describeStep(step: number, steps: number): string {
  if (step === 0) return "It is at its trial, and gets no live request.";
  return `This is step ${step} of ${steps}.${step === steps ? " After it, the new revision gets all requests." : ""}`;
}

export function Rollout({ deployment }: DeploymentProps) {
  const { rollout, replicas } = deployment;
  const lanes = lanesOf(deployment);
  const serving = lanes.filter(({ share }) => share > 0);
  const message = deployment.statusMessage ?? rollout?.message;
  return (
    <section className="card" aria-label="Rollout">
      <header>
        <div className="title">
          <h2>Rollout</h2>
          {rollout && (
            <>
              {isStopped(deployment) && !rollout.endedAt ? (
                <Badge>Paused</Badge>
              ) : (
                <Badge tone={phaseTones[rollout.phase]}>{words(rollout.phase)}</Badge>
              )}
              <span className="muted">
                {strategyNames[rollout.strategy]} · <Time value={rollout.endedAt ?? rollout.startedAt} />
              </span>
            </>
          )}
        </div>
        <Steering deployment={deployment} />
      </header>
      {message && !isTroubled(deployment) && <p className="message">{plain(message)}</p>}
      {rollout && !rollout.endedAt && rollout.step !== null && <p>{describeStep(rollout.step, rollout.stepCount)}</p>}
      <ul className="split" aria-label="Traffic">
        {serving.map((lane) => (
          <li key={nameOf(lane)} className={lane.incoming ? "incoming" : undefined} style={{ flexGrow: lane.share }}>
            <span>
              <span className="wide">{nameOf(lane)} · </span>
              {percent(lane.share)}
            </span>
          </li>
        ))}
        {serving.length === 0 && <li className="none">No replica takes requests</li>}
      </ul>
      {lanes.map((lane) => (
        <LaneRow key={nameOf(lane)} lane={lane} href={`/deployments/${deployment.id}/replicas`} />
      ))}
      {rollout?.from && <LiveFigures key={rollout.id} id={deployment.id} rollout={rollout} />}
      {replicas.totalCount > replicas.nodes.length && (
        <small className="muted">
          The picture is of the oldest {replicas.nodes.length} of {replicas.totalCount} replicas.
        </small>
      )}
    </section>
  );
}

function LaneRow({ lane, href }: { lane: Lane; href: string }) {
  const states = lane.replicas.map((replica) => ({ ...replica, ...replicaState(replica) }));
  const tally = [...new Set(states.map(({ label }) => label))].map(
    (label) => `${states.filter((state) => state.label === label).length} ${label.toLowerCase()}`,
  );
  const starting = states.find(({ label, statusMessage }) => label === "Starting" && statusMessage)?.statusMessage;
  const { model, modelVersion, runtimeVariant } = lane.revision ?? {};
  return (
    <div className={lane.incoming ? "lane incoming" : "lane"}>
      <div>
        <h3>{nameOf(lane)}</h3>
        <small className="muted">{[model ?? runtimeVariant?.name, modelVersion].filter(Boolean).join(" @ ")}</small>
      </div>
      <div className="pods" aria-hidden="true">
        {states.map(({ id, name, role, label, tone }) => (
          <span key={id} className={`pod ${tone}`} title={`${name}: ${label}`}>
            {role !== "AGGREGATE" && role.charAt(0)}
          </span>
        ))}
      </div>
      <Link href={href} className="muted">
        {tally.join(", ") || "No replicas"}
      </Link>
      {starting && <small className="note clipped muted">{plain(starting)}</small>}
    </div>
  );
}

function Steering({ deployment }: DeploymentProps) {
  const { id, rollout, currentRevision } = deployment;
  const may = useRights(deployment);
  const [promote] = useMutation(PromoteDocument, { variables: { id, step: rollout?.step } });
  const [abort] = useMutation(AbortDocument, { variables: { id } });
  if (!may.roll) return null;
  const underWay = rollout?.phase === "PROGRESSING" || rollout?.phase === "AWAITING_PROMOTION";
  const held =
    rollout?.phase === "PROGRESSING" && rollout.step && deployment.policy.canary?.steps[rollout.step - 1]?.holdSeconds;
  const promotable = rollout?.phase === "AWAITING_PROMOTION" || Boolean(held);
  const previous = rollout?.phase === "SUCCEEDED" && rollout.from?.id !== currentRevision?.id && rollout.from;
  return (
    <div className="actions">
      <Strategy deployment={deployment} />
      {previous && <Activate deployment={deployment} revision={previous} />}
      {underWay && currentRevision && (
        <DialogButton label="Abort" title="Abort the rollout?" danger onConfirm={() => abort()}>
          <p>All traffic returns to revision {currentRevision.revisionNumber}, and the new replicas drain and stop.</p>
        </DialogButton>
      )}
      {rollout?.phase === "PROGRESSING" && rollout.step === 0 && (
        <DialogButton label="Skip the trial" title="Go on without the trial?" onConfirm={() => promote()}>
          <p>Revision {rollout.to?.revisionNumber} then rolls out, and answers callers untried.</p>
        </DialogButton>
      )}
      {promotable && !isStopped(deployment) && <ActionButton label="Promote" action={() => promote()} />}
    </div>
  );
}
