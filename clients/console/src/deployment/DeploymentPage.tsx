import { useQuery, useSubscription } from "@apollo/client/react";
import { Link } from "wouter";
import { DeploymentChangedDocument, DeploymentDocument } from "../api/generated";
import { useRetry } from "../api/live";
import { useViewer } from "../api/viewer";
import { Chat } from "../chat/Chat";
import { useListHref } from "../list/ListPage";
import { Badge, statusTones, Tags } from "../ui/Badge";
import { ErrorNotice, Pending } from "../ui/Notice";
import { Tabs } from "../ui/Page";
import { Empty } from "../ui/Table";
import { plain } from "../ui/wording";
import { Actions } from "./Actions";
import { Events } from "./Events";
import { Overview } from "./Overview";
import { Replicas } from "./Replicas";
import { Requests } from "./Requests";
import { Revisions } from "./Revisions";
import { Scaling } from "./Scaling";
import { Settings } from "./Settings";
import { isTroubled } from "./state";
import { Tokens } from "./Tokens";

export function DeploymentPage({ id, tab = "" }: { id: string; tab?: string }) {
  const { data, error, refetch } = useQuery(DeploymentDocument, { variables: { id }, fetchPolicy: "network-only" });
  const deployment = data?.deployment;
  const [{ canWrite }, [listHref]] = [useViewer(), useListHref()];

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
      <Empty>
        There is no such deployment in your projects. <Link href="/deployments">See all deployments</Link>
      </Empty>
    );
  }

  return (
    <>
      <title>{`${deployment.name} · Infergate`}</title>
      <Link href={listHref} className="back muted">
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
      <Tabs
        label="Deployment"
        base={`/deployments/${deployment.id}`}
        current={tab}
        tabs={[
          ["", "Overview", <Overview key="" deployment={deployment} />],
          [
            "chat",
            "Chat",
            <Chat
              key=""
              model={deployment.id}
              name={deployment.name}
              asleep={!deployment.replicas.nodes.some(({ healthStatus }) => healthStatus === "HEALTHY")}
            />,
          ],
          ["replicas", "Replicas", <Replicas key="" deployment={deployment} />],
          ["revisions", "Revisions", <Revisions key="" deployment={deployment} />],
          ["scaling", "Scaling", <Scaling key="" deployment={deployment} />],
          canWrite && ["requests", "Requests", <Requests key="" deployment={deployment} />],
          ["tokens", "Tokens", <Tokens key="" deployment={deployment} />],
          ["settings", "Settings", <Settings key="" deployment={deployment} />],
          ["events", "Events", <Events key="" deployment={deployment} />],
        ]}
      >
        <ErrorNotice error={changes.error} />
        {isTroubled(deployment) && (
          <p className={`notice ${statusTones[deployment.status]}`}>{plain(deployment.statusMessage ?? "")}</p>
        )}
      </Tabs>
    </>
  );
}
