import { useState } from "react";
import { useSearchParams } from "wouter";
import type { CatalogQuery } from "../api/generated";
import { useViewer } from "../api/viewer";
import { Checkbox, Field } from "../ui/Form";
import { paths } from "./input";

const options = (items: { name: string }[]) =>
  items.map(({ name }) => (
    <option key={name} value={name}>
      {name}
    </option>
  ));

export function DeployFields({ catalog, name }: { catalog: CatalogQuery; name?: string | null }) {
  const { projects, groups, canWriteRevision } = useViewer();
  const [params] = useSearchParams();
  const [engine, setEngine] = useState(params.get("engine") ?? "");
  const presets = catalog.revisionPresets.nodes;
  const writable = groups.filter((group) => canWriteRevision(group.name));
  const presetsOnly = writable.length === 0;

  return (
    <>
      {presetsOnly ? (
        <Field
          as="select"
          label="Preset"
          name={paths.preset}
          hint={`On this server a MEMBER deploys what an ADMIN has made a preset of.${presets.length ? "" : " There is none yet."}`}
          required
        >
          {options(presets)}
        </Field>
      ) : (
        <Field
          label="Model"
          name={paths.model}
          placeholder={engine === "simulator" ? "The simulator needs none" : "Qwen/Qwen3-8B"}
          hint="A Hugging Face ID, the absolute path of a file or folder, or an hf://, pvc://, oci://, s3://, gs:// or ollama:// address."
          autoFocus
        />
      )}
      <details open={params.has("engine")}>
        <summary>More options</summary>
        <div className="fields">
          <Field label="Name" name={paths.name} placeholder={name ?? "The model's"} />
          <Field label="Replicas" name={paths.replicas} type="number" placeholder="1" />
          <Field label="Tags" name={paths.tags} placeholder="chat, production" />
          {projects.length > 1 && (
            <Field as="select" label="Project" name={paths.project}>
              <option value="">The key's own</option>
              {options(projects)}
            </Field>
          )}
          {!presetsOnly && (
            <>
              <Field
                as="select"
                label="Engine"
                name={paths.engine}
                value={engine}
                onChange={(event) => setEngine(event.target.value)}
              >
                <option value="">To suit the model</option>
                {options(catalog.runtimeVariants)}
              </Field>
              {presets.length > 0 && (
                <Field as="select" label="Preset" name={paths.preset}>
                  <option value="">None</option>
                  {options(presets)}
                </Field>
              )}
              {groups.length > 1 && (
                <Field as="select" label="Resource group" name={paths.group}>
                  {canWriteRevision("default") && <option value="">The default</option>}
                  {options(writable)}
                </Field>
              )}
              <Field label="Model version" name={paths.version} placeholder="A commit, tag or branch" />
              <Field label="NVIDIA GPUs for each replica" name={paths.gpus} type="number" />
              <Field label="Longest context" name={paths.context} type="number" placeholder="The model's" />
              <Field label="Hugging Face secret" name={paths.secret} placeholder="A project secret's name" />
              <Field as="textarea" label="Engine arguments" name={paths.args} hint="One on each line." />
              <Field as="textarea" label="Environment" name={paths.variables} hint="NAME=value on each line." />
            </>
          )}
        </div>
        <Checkbox label="Let anyone call it, without a key" name={paths.public} />
      </details>
    </>
  );
}
