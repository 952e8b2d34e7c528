import { useQuery, useSubscription } from "@apollo/client/react";
import type { ComponentType } from "react";
import { Link } from "wouter";
import { DeploymentChangedDocument, DeploymentDocument } from "../api/generated";
import { useRetry } from "../api/live";
import { Badge, statusTones, Tags } from "../ui/Badge";
import { ErrorNotice, Pending } from "../ui/Notice";
import { Actions } from "./Actions";
import { Chat } from "./Chat";
import { Events } from "./Events";
import { Overview } from "./Overview";
import { Replicas } from "./Replicas";
import { Revisions } from "./Revisions";
import { Scaling } from "./Scaling";
import { type DeploymentProps, isTroubled } from "./state";
import { Tokens } from "./Tokens";

const tabs: [path: string, label: string, ComponentType<DeploymentProps>][] = [
  ["", "Overview", Overview],
  ["chat", "Chat", Chat],
  ["replicas", "Replicas", Replicas],
  ["revisions", "Revisions", Revisions],
  ["scaling", "Scaling", Scaling],
  ["tokens", "Tokens", Tokens],
  ["events", "Events", Events],
];

export function DeploymentPage({ id, tab = "" }: { id: string; tab?: string }) {
  const { data, error, refetch } = useQuery(DeploymentDocument, { variables: { id }, fetchPolicy: "network-only" });
  const deployment = data?.deployment;

  // The subscription has the query's fragment, so the cache does the rest. It begins with the state now, also after
  // a reconnection, and mutations select none of these fields: no older answer can overwrite a newer one.
  const changes = useSubscription(DeploymentChangedDocument, {
    variables: { id: deployment?.id ?? id },
    skip: !deployment,
  });
  useRetry(changes.error, changes.restart);

  if (deployment === undefined) return <Pending error={error} retry={refetch} />;
  if (deployment === null) {
    return (
      <p className="card empty">
        There is no such deployment in your projects. <Link href="/">See all deployments</Link>
      </p>
    );
  }

  const [current, , View] = tabs.find(([path]) => path === tab) ?? ["", "", Overview];
  return (
    <>
      <title>{`${deployment.name} · Infergate`}</title>
      <Link href="/" className="back muted">
        ← Deployments
      </Link>
      <div className="heading">
        <div className="title">
          <h1>{deployment.name}</h1>
          <span role="status" aria-label="Status">
            <Badge tone={statusTones[deployment.status]}>{deployment.status}</Badge>
          </span>
          <Tags tags={deployment.tags} />
        </div>
        <Actions deployment={deployment} />
      </div>
      <nav className="tabs" aria-label="Deployment">
        {tabs.map(([path, label]) => (
          <Link
            key={path}
            href={`/deployments/${deployment.id}${path && `/${path}`}`}
            aria-current={path === current && "page"}
          >
            {label}
          </Link>
        ))}
      </nav>
      <div className="stack">
        <ErrorNotice error={changes.error} />
        {isTroubled(deployment) && (
          <p className={`notice ${statusTones[deployment.status]}`}>{deployment.statusMessage}</p>
        )}
        <View deployment={deployment} />
      </div>
    </>
  );
}
