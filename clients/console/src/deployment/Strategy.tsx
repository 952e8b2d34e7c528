import { useMutation } from "@apollo/client/react";
import { useState } from "react";
import {
  type DeploymentStrategyType,
  type PolicyFragment,
  SetPolicyDocument,
  type UpsertDeploymentPolicyInput,
} from "../api/generated";
import { DialogButton } from "../ui/Dialog";
import { Field, type Values } from "../ui/Form";
import { percent } from "../ui/format";
import type { DeploymentProps } from "./state";

export const strategyNames: Record<DeploymentStrategyType, string> = {
  ROLLING: "Rolling update",
  BLUE_GREEN: "Blue/green",
  CANARY: "Canary",
};

export function describeStrategy({ canary, blueGreen }: PolicyFragment): string {
  if (canary)
    return `A new revision gets ${canary.steps.map((step) => percent(step.trafficRatio)).join(", then ")} of the requests, then all.`;
  if (blueGreen)
    return `A new revision starts in full, and takes over when it is ${blueGreen.autoPromote ? "healthy" : "promoted"}.`;
  return "A new revision replaces the replicas a few at a time.";
}

export function Strategy({ deployment: { id, policy } }: DeploymentProps) {
  const [setPolicy] = useMutation(SetPolicyDocument);
  return (
    <DialogButton
      label="Strategy"
      title="How revisions roll out"
      confirm="Save"
      onConfirm={(form) =>
        setPolicy({ variables: { input: { deploymentId: id, ...kept(policy), ...readStrategy(form) } } })
      }
    >
      <StrategyFields policy={policy} />
    </DialogButton>
  );
}

const ratioField = (step: number) => `canary.steps[${step}].trafficRatio`;
const holdField = (step: number) => `canary.steps[${step}].holdSeconds`;

function StrategyFields({ policy }: { policy: PolicyFragment }) {
  const [strategy, setStrategy] = useState(policy.strategy);
  const steps = policy.canary?.steps ?? [{ trafficRatio: 0.1, holdSeconds: null }];
  const [count, setCount] = useState(steps.length);
  return (
    <>
      <Field
        as="select"
        label="Strategy"
        name="strategy"
        value={strategy}
        onChange={(event) => setStrategy(event.target.value as DeploymentStrategyType)}
      >
        {Object.entries(strategyNames).map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </Field>
      {strategy === "BLUE_GREEN" && (
        <Field
          label="Seconds until it takes over"
          name="blueGreen.promoteDelaySeconds"
          type="number"
          placeholder="When it is promoted"
          defaultValue={policy.blueGreen?.autoPromote ? policy.blueGreen.promoteDelaySeconds : ""}
        />
      )}
      {strategy === "CANARY" && (
        <>
          {[...Array(count).keys()].map((step) => (
            <div key={step} className="fields">
              <Field
                label={`Step ${step + 1}: percent of requests`}
                name={ratioField(step)}
                type="number"
                min={0}
                max={100}
                step="any"
                defaultValue={steps[step] && +(steps[step].trafficRatio * 100).toPrecision(12)}
                required
              />
              <Field
                label="Seconds to hold it"
                name={holdField(step)}
                type="number"
                placeholder="Until it is promoted"
                defaultValue={steps[step]?.holdSeconds ?? ""}
              />
            </div>
          ))}
          <div className="actions">
            <button type="button" onClick={() => setCount(count + 1)}>
              Add a step
            </button>
            <button type="button" aria-disabled={count === 1} onClick={() => setCount(Math.max(1, count - 1))}>
              Remove the last
            </button>
          </div>
        </>
      )}
    </>
  );
}

function readStrategy(form: Values): Omit<UpsertDeploymentPolicyInput, "deploymentId"> {
  const strategy = form.text("strategy") as DeploymentStrategyType;
  const delay = form.number("blueGreen.promoteDelaySeconds");
  const steps = [];
  for (let step = 0; form.has(ratioField(step)); step++) {
    steps.push({ trafficRatio: Number(form.get(ratioField(step))) / 100, holdSeconds: form.number(holdField(step)) });
  }
  return {
    strategy,
    blueGreen: delay === undefined ? undefined : { autoPromote: true, promoteDelaySeconds: delay },
    canary: steps.length > 0 ? { steps } : undefined,
  };
}

/** The mutation replaces the whole policy, so what the dialog has no fields for is sent back as it was. */
function kept({ rollingUpdate, guard }: PolicyFragment): Partial<UpsertDeploymentPolicyInput> {
  const budget = ({ count, percent }: { count: number | null; percent: number | null }) =>
    count === null ? { percent: percent ?? 0 } : { count };
  return {
    rollingUpdate: rollingUpdate && {
      maxSurge: budget(rollingUpdate.maxSurge),
      maxUnavailable: budget(rollingUpdate.maxUnavailable),
    },
    guard: guard && {
      maxErrorRate: guard.maxErrorRate,
      maxLatencyRatio: guard.maxLatencyRatio,
      minRequests: guard.minRequests,
    },
  };
}
