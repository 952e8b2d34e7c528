import { useState } from "react";
import type { DeploymentStrategyInput, DeploymentStrategyType, PolicyFragment, TrialSource } from "../api/generated";
import { DialogButton } from "../ui/Dialog";
import { Field, Version } from "../ui/Form";
import { inPercent, percent } from "../ui/format";
import { Rows } from "../ui/Rows";
import type { Values } from "../ui/Values";
import type { DeploymentProps } from "./state";
import { useUpdate } from "./useUpdate";

export const strategyNames: Record<DeploymentStrategyType, string> = {
  ROLLING: "Rolling update",
  BLUE_GREEN: "Blue/green",
  CANARY: "Canary",
};

export function describeStrategy({ canary, blueGreen, trial }: PolicyFragment): string {
  const subject = trial ? "After its trial, a new revision" : "A new revision";
  if (canary)
    return `${subject} gets ${canary.steps.map((step) => percent(step.trafficRatio)).join(", then ")} of the requests, then all.`;
  if (blueGreen)
    return `${subject} starts in full, and takes over when it is ${blueGreen.autoPromote ? "healthy" : "promoted"}.`;
  return `${subject} replaces the replicas a few at a time.`;
}

export function Strategy({ deployment }: DeploymentProps) {
  const update = useUpdate(deployment);
  const { policy } = deployment;
  return (
    <DialogButton
      label="Strategy"
      title="How revisions roll out"
      confirm="Save"
      onConfirm={(form, seen) => update(form, { defaultDeploymentStrategy: readStrategy(form, policy) }, seen)}
    >
      <Version of={deployment} />
      <StrategyFields policy={policy} />
      <CheckFields policy={policy} />
    </DialogButton>
  );
}

const at = (path: string) => `defaultDeploymentStrategy.${path}`;
const percentage = { type: "number", min: 0, max: 100, step: "any" };

function StrategyFields({ policy }: { policy: PolicyFragment }) {
  const [strategy, setStrategy] = useState(policy.strategy);
  const steps = policy.canary?.steps ?? [{ trafficRatio: 0.1, holdSeconds: null }];
  return (
    <>
      <Field
        as="select"
        label="Strategy"
        name={at("type")}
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
          name={at("blueGreen.promoteDelaySeconds")}
          type="number"
          placeholder="When it is promoted"
          defaultValue={policy.blueGreen?.autoPromote ? policy.blueGreen.promoteDelaySeconds : ""}
        />
      )}
      {strategy === "CANARY" && (
        <Rows noun="step" initial={steps.length} least={1}>
          {(i) => (
            <>
              <Field
                label={`Step ${i + 1}: percent of requests`}
                name={at(`canary.steps[${i}].trafficRatio`)}
                {...percentage}
                defaultValue={inPercent(steps[i]?.trafficRatio)}
                required
              />
              <Field
                label="Seconds to hold it"
                name={at(`canary.steps[${i}].holdSeconds`)}
                type="number"
                placeholder="Until it is promoted"
                defaultValue={steps[i]?.holdSeconds ?? ""}
              />
            </>
          )}
        </Rows>
      )}
    </>
  );
}

function CheckFields({ policy: { trial, guard } }: { policy: PolicyFragment }) {
  const [source, setSource] = useState<string>(trial?.source ?? "");
  return (
    <>
      <Field
        as="select"
        label="Trial"
        name={at("trial.source")}
        hint="It compares a new revision's answers with the current one's, before any caller gets one."
        value={source}
        onChange={(event) => setSource(event.target.value)}
      >
        <option value="">None</option>
        <option value="MIRROR">On copies of live requests</option>
        <option value="CAPTURES">On captured requests</option>
        {trial?.fileId && <option value="FILE">On its file of requests</option>}
      </Field>
      <div className="fields">
        {source && (
          <>
            <Field
              label="Requests to compare"
              name={at("trial.requests")}
              type="number"
              placeholder="50"
              defaultValue={trial?.requests}
            />
            <Field
              label="Percent that must agree"
              name={at("trial.minAgreement")}
              {...percentage}
              placeholder="80"
              defaultValue={inPercent(trial?.minAgreement)}
            />
          </>
        )}
        <Field
          label="Roll back above this percent of live errors"
          name={at("guard.maxErrorRate")}
          {...percentage}
          placeholder="Never"
          defaultValue={inPercent(guard?.maxErrorRate)}
        />
      </div>
    </>
  );
}

/** The policy is replaced whole, so what the dialog has no fields for is sent back as it was. */
function readStrategy(form: Values, { rollingUpdate, guard, trial }: PolicyFragment): DeploymentStrategyInput {
  const delay = form.number(at("blueGreen.promoteDelaySeconds"));
  const steps = form.rows(at("canary.steps")).map((step) => ({
    trafficRatio: form.share(`${step}.trafficRatio`) ?? 0,
    holdSeconds: form.number(`${step}.holdSeconds`),
  }));
  const budget = ({ count, percent }: { count: number | null; percent: number | null }) =>
    count === null ? { percent: percent ?? 0 } : { count };
  const source = form.text(at("trial.source")) as TrialSource | undefined;
  const limits = {
    maxErrorRate: form.share(at("guard.maxErrorRate")),
    maxLatencyRatio: guard?.maxLatencyRatio,
    maxTokenTimeRatio: guard?.maxTokenTimeRatio,
  };
  return {
    type: form.text(at("type")) as DeploymentStrategyType,
    blueGreen: delay === undefined ? undefined : { autoPromote: true, promoteDelaySeconds: delay },
    canary: steps.length > 0 ? { steps } : undefined,
    rollingUpdate: rollingUpdate && {
      maxSurge: budget(rollingUpdate.maxSurge),
      maxUnavailable: budget(rollingUpdate.maxUnavailable),
    },
    guard: Object.values(limits).some((limit) => typeof limit === "number")
      ? { ...limits, minRequests: guard?.minRequests }
      : undefined,
    trial: source && {
      source,
      fileId: source === "FILE" ? trial?.fileId : undefined,
      requests: form.number(at("trial.requests")),
      minAgreement: form.share(at("trial.minAgreement")),
      timeoutSeconds: trial?.timeoutSeconds,
      maxErrorRate: trial?.maxErrorRate,
      maxLatencyRatio: trial?.maxLatencyRatio,
    },
  };
}
