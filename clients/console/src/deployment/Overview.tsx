import { Code } from "../ui/Code";
import { Facts } from "../ui/Facts";
import { resources } from "../ui/format";
import { Time } from "../ui/Time";
import { Rollout } from "./Rollout";
import type { DeploymentProps } from "./state";
import { Traffic } from "./Traffic";
import { Trial } from "./Trial";

export function Overview({ deployment }: DeploymentProps) {
  const { latestRevision: revision, networkAccess, components } = deployment;
  const facts = {
    Model: revision?.model,
    Engine: revision?.runtimeVariant?.name,
    Resources: revision && resources(revision.resourceSlots),
    "Resource group": deployment.resourceGroup,
    "KServe service": deployment.sourceRef?.name,
    Components: components.map((c) => `${c.name} ${c.ready}/${c.wanted} ${c.message ?? ""}`.trim()).join(", "),
    Project: deployment.projectName,
    Access: networkAccess.openToPublic ? "Open to anyone" : "By API key or access token",
    Created: (
      <>
        <Time value={deployment.createdAt} /> by {deployment.createdBy}
      </>
    ),
  };
  const curl = [
    `curl ${deployment.endpointUrl}/v1/chat/completions`,
    !networkAccess.openToPublic && `-H "Authorization: Bearer $INFERGATE_API_KEY"`,
    `-H "Content-Type: application/json"`,
    `-d '{"messages": [{"role": "user", "content": "Hello"}]}'`,
  ];

  return (
    <>
      <Rollout deployment={deployment} />
      <Trial deployment={deployment} />
      <Traffic deployment={deployment} />
      <div className="columns">
        <section className="card">
          <h2>About</h2>
          <Facts facts={Object.entries(facts)} />
        </section>
        <section className="card" aria-label="Endpoint">
          <h2>Endpoint</h2>
          <Code>{deployment.endpointUrl}</Code>
          {revision?.runtimeVariant?.name !== "custom" && <Code>{curl.filter(Boolean).join(" \\\n  ")}</Code>}
        </section>
      </div>
    </>
  );
}
