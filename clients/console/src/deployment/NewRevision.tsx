import { skipToken, useMutation, useQuery } from "@apollo/client/react";
import { useState } from "react";
import { InputError } from "../api/errors";
import { AddRevisionDocument, type CreateRevisionInput, RevisionSpecDocument } from "../api/generated";
import { useViewer } from "../api/viewer";
import { readVariables } from "../deploy/input";
import { Dialog } from "../ui/Dialog";
import { Field, Version } from "../ui/Form";
import { toastWarnings } from "../ui/Notice";
import type { Values } from "../ui/Values";
import { describeStrategy } from "./Strategy";
import type { DeploymentProps } from "./state";
import { useUpdate } from "./useUpdate";

interface Base {
  id: string;
  spec: CreateRevisionInput;
}

/** Rolls out a copy of the latest revision, with what the user changes. */
export function NewRevision({ deployment }: DeploymentProps) {
  const { isAdmin, canWriteRevision } = useViewer();
  const id = deployment.latestRevision?.id ?? deployment.rollout?.to?.id;
  const { data, previousData } = useQuery(RevisionSpecDocument, id ? { variables: { id } } : skipToken);
  const latest = (data ?? previousData)?.revision as Base | undefined;
  // The dialog keeps the base that it was opened with, whatever rolls out meanwhile.
  const [base, setBase] = useState<Base & { version: number }>();
  const [add] = useMutation(AddRevisionDocument);
  const update = useUpdate(deployment);

  const templated = [latest?.spec, latest?.spec.prefill].some((spec) => spec?.podTemplate || spec?.workerPodTemplate);
  if (!latest || !canWriteRevision(deployment.resourceGroup) || (templated && !isAdmin)) return null;

  return (
    <>
      <button
        type="button"
        onClick={() => data && setBase({ ...latest, version: deployment.version })}
        aria-disabled={!data}
      >
        New revision
      </button>
      {base && (
        <Dialog
          title="Roll out a new revision"
          confirm="Roll out"
          onClose={() => setBase(undefined)}
          onConfirm={async (form, acknowledgedWarnings) => {
            const revision = readChanges(form, base.spec);
            // An update builds on the latest revision, which is missing once a first one has been aborted.
            if (deployment.latestRevision) return update(form, { revision }, acknowledgedWarnings);
            const input = {
              deploymentId: deployment.id,
              baseRevisionId: base.id,
              revision,
              options: { autoActivate: true },
              acknowledgedWarnings,
            };
            toastWarnings((await add({ variables: { input } })).data?.addRevision, acknowledgedWarnings);
          }}
        >
          <p className="muted">It keeps all that you leave as it is. {describeStrategy(deployment.policy)}</p>
          <Version of={base} />
          <Field label="Model" name="revision.model" defaultValue={base.spec.model ?? ""} />
          <Field
            label="Model version"
            name="revision.modelVersion"
            defaultValue={base.spec.modelVersion ?? ""}
            placeholder="A commit, tag or branch"
          />
          <Field
            as="textarea"
            label="Engine arguments"
            name={argsField}
            hint="One on each line."
            defaultValue={argsText(base.spec)}
          />
          <Field
            as="textarea"
            label="Environment"
            name={variablesField}
            hint="NAME=value on each line. Secrets, and values of several lines, stay as they are."
            defaultValue={plainVariables(base.spec)
              .map(({ name, value }) => `${name}=${value}`)
              .join("\n")}
          />
        </Dialog>
      )}
    </>
  );
}

const argsField = "revision.modelRuntimeConfig.extraArgs";
const variablesField = "revision.modelRuntimeConfig.environ";

const argsText = (spec: CreateRevisionInput) => spec.modelRuntimeConfig?.extraArgs?.join("\n") ?? "";

const plainVariables = (spec: CreateRevisionInput) =>
  spec.modelRuntimeConfig?.environ?.entries.filter(({ value }) => typeof value === "string" && !/[\r\n]/.test(value)) ??
  [];

/** Blank lines, and spaces around a line, are no change. */
const tidy = (text: string) => text.trim().replace(/\s*\n\s*/g, "\n");

/** Returns the layer to put over the base: what differs, and in `unset` what was emptied. */
function readChanges(form: Values, base: CreateRevisionInput): CreateRevisionInput {
  const unset: string[] = [];
  const differs = (path: string, before: string | null | undefined) => {
    const now = tidy(String(form.get(`revision.${path}`)));
    if (before && !now) unset.push(path);
    return now !== tidy(before ?? "");
  };
  const model = differs("model", base.model) ? form.text("revision.model") : undefined;
  const modelVersion = differs("modelVersion", base.modelVersion) ? form.text("revision.modelVersion") : undefined;
  const extraArgs = differs("modelRuntimeConfig.extraArgs", argsText(base)) ? form.list(argsField) : undefined;

  const [before, entries = []] = [plainVariables(base), readVariables(form, variablesField)];
  for (const { name } of before) {
    if (!entries.some((entry) => entry.name === name)) unset.push(`modelRuntimeConfig.environ.entries[${name}]`);
  }
  const setsVariable = entries.some(
    ({ name, value }) => !before.some((old) => old.name === name && old.value === value),
  );
  if (!model && !modelVersion && !extraArgs && !setsVariable && unset.length === 0) {
    throw new InputError("", "nothing has changed; to replace the replicas as they are, use Restart");
  }
  return {
    model,
    modelVersion,
    modelRuntimeConfig: { extraArgs, environ: setsVariable ? { entries } : undefined },
    unset,
  };
}
