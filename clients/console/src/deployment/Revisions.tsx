import { RevisionsDocument } from "../api/generated";
import { useLiveQuery } from "../api/live";
import { Badge } from "../ui/Badge";
import { Diff } from "../ui/Diff";
import { plural } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";
import { Pager, usePage } from "../ui/Pager";
import { Time } from "../ui/Time";
import { Activate } from "./Rollout";
import { type DeploymentProps, useRights } from "./state";

export function Revisions({ deployment }: DeploymentProps) {
  const { id, currentRevision, latestRevision } = deployment;
  const may = useRights(deployment);
  const { data, error } = useLiveQuery(RevisionsDocument, { id, ...usePage() }, id);
  const failed = deployment.status === "FAILED";
  return (
    <>
      <ErrorNotice error={error} />
      {data?.revisions.totalCount === 0 && <p className="card empty muted">It has no revision.</p>}
      {data?.revisions.nodes.map((revision) => {
        const [current, latest] = [revision.id === currentRevision?.id, revision.id === latestRevision?.id];
        return (
          <article key={revision.id} className="card">
            <header>
              <div className="title">
                <h2>
                  Revision {revision.revisionNumber}
                  {revision.name && `: ${revision.name}`}
                </h2>
                {current && <Badge tone="good">Current</Badge>}
                {latest && !current && !failed && <Badge tone="busy">Rolling out</Badge>}
                <span className="muted">
                  <Time value={revision.createdAt} /> by {revision.createdBy}
                </span>
              </div>
              {may.roll && !latest && !current && <Activate deployment={deployment} revision={revision} />}
            </header>
            {revision.changes?.length ? (
              <details open={revision.revisionNumber > 1}>
                <summary>{plural(revision.changes.length, revision.revisionNumber > 1 ? "change" : "setting")}</summary>
                <Diff changes={revision.changes} />
              </details>
            ) : (
              <p className="muted">The same as the revision before it.</p>
            )}
          </article>
        );
      })}
      <Pager connection={data?.revisions} noun="revision" />
    </>
  );
}
