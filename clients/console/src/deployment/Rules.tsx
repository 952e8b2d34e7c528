import { useMutation } from "@apollo/client/react";
import { useId, useState } from "react";
import {
  type AutoScalingMetricSource,
  CreateRuleDocument,
  DeleteRuleDocument,
  type RuleFragment,
  RulesDocument,
} from "../api/generated";
import { useLiveQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { Choice } from "../ui/Choice";
import { DialogButton } from "../ui/Dialog";
import { Checkbox, Field } from "../ui/Form";
import { span } from "../ui/format";
import { toastWarnings } from "../ui/Notice";
import { usePage } from "../ui/Pager";
import { Lead, List } from "../ui/Table";
import type { Values } from "../ui/Values";
import { type DeploymentProps, useRights } from "./state";

const sources: Record<AutoScalingMetricSource, { label: string; metrics: string[] }> = {
  GATEWAY: {
    label: "The gateway",
    metrics: ["concurrency", "requests_per_minute", "tokens_per_second", "ttft_p95_seconds"],
  },
  INFERENCE_FRAMEWORK: { label: "The engine", metrics: ["waiting", "running", "kv_cache_usage"] },
  KERNEL: { label: "The machine", metrics: ["gpu_util", "cpu_util", "mem_util"] },
  PROMETHEUS: { label: "Prometheus", metrics: [] },
};

export function Rules({ deployment }: DeploymentProps) {
  const { id } = deployment;
  const { isAdmin } = useViewer();
  const may = useRights(deployment);
  const { data, error } = useLiveQuery(RulesDocument, { id, ...usePage() }, id);
  const [create] = useMutation(CreateRuleDocument);
  const [remove] = useMutation(DeleteRuleDocument);
  return (
    <>
      <header>
        <h2>Rules</h2>
        {may.change && (
          <DialogButton
            label="Add a rule"
            title="Add a scaling rule"
            confirm="Add"
            onConfirm={async (form) =>
              toastWarnings(
                (await create({ variables: { input: { deploymentId: id, ...readRule(form) } } })).data
                  ?.createAutoScalingRule,
              )
            }
          >
            <RuleFields prometheus={isAdmin} prefill={deployment.prefillReplicaCount !== null} />
          </DialogButton>
        )}
      </header>
      <List
        connection={data?.autoScalingRules}
        error={error}
        noun="rule"
        empty="Without a rule, the replica count does not follow the load."
        columns={[
          [
            "Metric",
            (rule) => <Lead name={rule.metricName} about={[rule.statusMessage ?? sources[rule.metricSource]?.label]} />,
          ],
          ["Rule", describe],
          ["Last read", (rule) => (rule.currentValue === null ? "–" : +Number(rule.currentValue).toPrecision(3))],
          [
            "",
            (rule) =>
              may.change && (
                <DialogButton
                  label="Remove"
                  title="Remove this rule?"
                  danger
                  onConfirm={() => remove({ variables: { id: rule.id } })}
                >
                  <p>The replica count stops following {rule.metricName}.</p>
                </DialogButton>
              ),
          ],
        ]}
      />
    </>
  );
}

function describe(rule: RuleFragment): string {
  const parts = [
    rule.target !== null && `Hold at ${rule.target}`,
    rule.maxThreshold !== null && `+${rule.stepSize} above ${rule.maxThreshold}`,
    rule.minThreshold !== null && `−${rule.stepSize} below ${rule.minThreshold}`,
    `over ${span(rule.timeWindow)}`,
    rule.minReplicas !== null && `at least ${rule.minReplicas}`,
    rule.maxReplicas !== null && `at most ${rule.maxReplicas}`,
    rule.prefill && "prefill",
  ];
  return parts.filter(Boolean).join(", ");
}

function RuleFields({ prometheus, prefill }: { prometheus: boolean; prefill: boolean }) {
  const [source, setSource] = useState<AutoScalingMetricSource>("GATEWAY");
  const [kind, setKind] = useState("Hold a target");
  const suggestions = useId();
  const { metrics } = sources[source];
  return (
    <>
      <div className="fields">
        <Field
          as="select"
          label="Source"
          name="metricSource"
          value={source}
          onChange={(event) => setSource(event.target.value as AutoScalingMetricSource)}
        >
          {Object.entries(sources)
            .filter(([value]) => prometheus || value !== "PROMETHEUS")
            .map(([value, { label }]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
        </Field>
        <Field
          label={source === "PROMETHEUS" ? "PromQL query" : "Metric"}
          name="metricName"
          list={suggestions}
          placeholder={metrics[0]}
          required
        />
        <datalist id={suggestions}>
          {metrics.map((metric) => (
            <option key={metric}>{metric}</option>
          ))}
        </datalist>
      </div>
      <Choice label="Kind of rule" options={["Hold a target", "Step at thresholds"]} value={kind} onChange={setKind} />
      <div className="fields">
        {kind === "Hold a target" ? (
          <Field label="Target" name="target" type="number" step="any" required />
        ) : (
          <>
            <Field label="Upper threshold" name="maxThreshold" type="number" step="any" />
            <Field label="Lower threshold" name="minThreshold" type="number" step="any" />
            <Field label="Replicas in a step" name="stepSize" type="number" placeholder="1" />
          </>
        )}
        <Field label="Seconds to average over" name="timeWindow" type="number" placeholder="60" />
        <Field label="Fewest replicas" name="minReplicas" type="number" placeholder="The deployment's bound" />
        <Field label="Most replicas" name="maxReplicas" type="number" placeholder="The deployment's bound" />
      </div>
      {prefill && <Checkbox label="Scale the prefill replicas" name="prefill" />}
    </>
  );
}

function readRule(form: Values) {
  return {
    metricSource: form.text("metricSource") as AutoScalingMetricSource,
    metricName: form.text("metricName") ?? "",
    target: form.text("target"),
    minThreshold: form.text("minThreshold"),
    maxThreshold: form.text("maxThreshold"),
    stepSize: form.number("stepSize"),
    timeWindow: form.number("timeWindow"),
    minReplicas: form.number("minReplicas"),
    maxReplicas: form.number("maxReplicas"),
    prefill: form.has("prefill"),
  };
}
