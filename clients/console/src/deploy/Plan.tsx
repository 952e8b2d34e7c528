import { useQuery } from "@apollo/client/react";
import { useState } from "react";
import {
  type ChangeFragment,
  type CreateDeploymentInput,
  MemoryDocument,
  type PlanAction,
  type PlanQuery,
} from "../api/generated";
import { Choice } from "../ui/Choice";
import { Code } from "../ui/Code";
import { Diff } from "../ui/Diff";
import { Facts } from "../ui/Facts";
import { gibibytes, resources } from "../ui/format";
import { paths } from "./input";
import { snippets } from "./snippets";

const actions: Record<PlanAction, string> = {
  CREATE: "will be created.",
  ROLL_OUT: "exists, and will roll out a new revision.",
  UPDATE_IN_PLACE: "exists, and will change without a restart.",
  NONE: "is like this already.",
};

interface Props {
  plan?: PlanQuery["planDeployment"];
  input?: CreateDeploymentInput;
  stale: boolean;
  refused: boolean;
}

export function Plan({ plan, input, stale, refused }: Props) {
  return (
    <section className="card" aria-label="Plan" aria-busy={stale}>
      <h2>Plan</h2>
      {plan ? (
        <>
          <p role="status">
            <strong>{input?.metadata.name}</strong> {actions[plan.action]}
            {plan.peakResources.length > 0 && ` At most it holds ${resources(plan.peakResources)}.`}
          </p>
          {input && <Memory input={input} />}
          {plan.action === "CREATE" ? <Settings changes={plan.changes} /> : <Diff changes={plan.changes} />}
          <details>
            <summary>Kubernetes objects</summary>
            <Code>{plan.manifests}</Code>
          </details>
        </>
      ) : (
        <p className="muted">
          {refused
            ? "There is no plan until the form's problems are mended."
            : "What will happen shows here, before anything does."}
        </p>
      )}
    </section>
  );
}

/** Asked for apart from the plan, as the model's description may take seconds to read. */
function Memory({ input }: { input: CreateDeploymentInput }) {
  const { data } = useQuery(MemoryDocument, {
    variables: { input },
    fetchPolicy: "no-cache",
    nextFetchPolicy: "no-cache",
  });
  const memory = data?.planDeployment.memory;
  if (!memory) return null;
  return (
    <p>
      It needs about {gibibytes(memory.neededBytes)} of memory on each device, of which {gibibytes(memory.weightsBytes)}{" "}
      are weights.
      {memory.deviceBytes !== null && ` A device has ${gibibytes(memory.deviceBytes)}.`}
    </p>
  );
}

const highlights = {
  Model: paths.model,
  Engine: paths.engine,
  Replicas: paths.replicas,
  "Resource group": `${paths.group}.name`,
};

/** A new deployment's changes are all its settings, of which few are news. */
function Settings({ changes }: { changes: ChangeFragment[] }) {
  const valueAt = (path: string) => changes.find((change) => change.path === path)?.to?.toString();
  return (
    <>
      <Facts facts={Object.entries(highlights).map(([name, path]) => [name, valueAt(path)])} />
      <details>
        <summary>Every setting, with the defaults</summary>
        <Diff changes={changes} />
      </details>
    </>
  );
}

const languages = Object.keys(snippets) as (keyof typeof snippets)[];

export function Snippets({ input }: { input: CreateDeploymentInput }) {
  const [language, setLanguage] = useState<keyof typeof snippets>("GraphQL");
  return (
    <section className="card" aria-label="As code">
      <header>
        <h2>As code</h2>
        <Choice label="Language" options={languages} value={language} onChange={setLanguage} />
      </header>
      <Code>{snippets[language](input)}</Code>
    </section>
  );
}
