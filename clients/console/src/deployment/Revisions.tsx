import { useState } from "react";
import { type RevisionStanding, RevisionsDocument, type RevisionsQuery } from "../api/generated";
import { useLiveQuery } from "../api/live";
import { Badge, type Tone } from "../ui/Badge";
import { words } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";
import { Pager, usePage } from "../ui/Pager";
import { Empty } from "../ui/Table";
import { Time } from "../ui/Time";
import { Activate, Changes } from "./Activate";
import { type DeploymentProps, useRights } from "./state";

type Revision = RevisionsQuery["revisions"]["nodes"][number];

const tones: Partial<Record<RevisionStanding, Tone>> = {
  CURRENT: "good",
  ROLLING_OUT: "busy",
  FAILED: "bad",
  ROLLED_BACK: "bad",
};

const hasRun = ({ standing }: Revision) => standing === "CURRENT" || standing === "REPLACED";

export function Revisions({ deployment }: DeploymentProps) {
  const { id } = deployment;
  const { data, error } = useLiveQuery(RevisionsDocument, { id, ...usePage() }, id);
  const revisions = data?.revisions.nodes ?? [];
  return (
    <>
      <ErrorNotice error={error} />
      {data?.revisions.totalCount === 0 && <Empty>It has no revision.</Empty>}
      {revisions.map((revision) => (
        <Card
          key={revision.id}
          deployment={deployment}
          revision={revision}
          others={revisions.filter((other) => other !== revision)}
        />
      ))}
      <Pager connection={data?.revisions} noun="revision" />
    </>
  );
}

function Card({ deployment, revision, others }: DeploymentProps & { revision: Revision; others: Revision[] }) {
  const may = useRights(deployment);
  const { revisionNumber: number, standing } = revision;
  // The one before it may never have run. What it replaced is the last one that did.
  const earlier = others.filter((other) => other.revisionNumber < number);
  const [chosen, setChosen] = useState<string>();
  const since = chosen ?? (earlier.find(hasRun) ?? earlier[0])?.id;
  const [open, setOpen] = useState(
    since !== undefined && others.filter((other) => other.revisionNumber > number).length < 3,
  );
  return (
    <article className="card">
      <header>
        <div className="title">
          <h2>
            Revision {number}
            {revision.name && `: ${revision.name}`}
          </h2>
          {standing !== "UNUSED" && <Badge tone={tones[standing]}>{words(standing)}</Badge>}
          <span className="muted">
            <Time value={revision.createdAt} /> by {revision.createdBy}
          </span>
        </div>
        {may.roll && standing !== "CURRENT" && revision.id !== deployment.latestRevision?.id && (
          <Activate deployment={deployment} revision={revision} undo={hasRun(revision)} />
        )}
      </header>
      <details open={open} onToggle={(event) => setOpen(event.newState === "open")}>
        <summary>{since ? "Its changes" : "Its settings"}</summary>
        {others.length > 0 && (
          <select
            aria-label={`Compare revision ${number} with`}
            value={since ?? ""}
            onChange={(event) => setChosen(event.target.value || undefined)}
          >
            {earlier.length === 0 && <option value="">Compare with…</option>}
            {others.map(({ id, revisionNumber }) => (
              <option key={id} value={id}>
                Against revision {revisionNumber}
              </option>
            ))}
          </select>
        )}
        {open && <Changes id={revision.id} since={since} />}
      </details>
    </article>
  );
}
