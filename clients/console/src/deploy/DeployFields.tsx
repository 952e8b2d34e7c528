import type { CatalogQuery } from "../api/generated";
import { useViewer } from "../api/viewer";
import { PriceFields, SharingField } from "../models/Price";
import { Checkbox, Field, Options } from "../ui/Form";
import { paths } from "./input";

const examples: Record<string, string> = {
  simulator: "The simulator needs none",
  custom: "Optional",
  ollama: "ollama://qwen3:8b",
};

interface Props {
  catalog: CatalogQuery;
  /** The name and the engine that the form has so far. */
  name?: string | null;
  engine?: string | null;
  unfolded: boolean;
}

export function DeployFields({ catalog, name, engine, unfolded }: Props) {
  const { projects, groups, isAdmin, canWriteRevision } = useViewer();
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
          <Options of={presets} />
        </Field>
      ) : (
        <Field
          label="Model"
          name={paths.model}
          placeholder={examples[engine ?? ""] ?? "Qwen/Qwen3-8B"}
          hint="A Hugging Face ID, the absolute path of a file or folder, or an hf://, pvc://, oci://, s3://, gs:// or ollama:// address."
          autoFocus
        />
      )}
      <details open={unfolded}>
        <summary>More options</summary>
        <div className="fields">
          <Field label="Name" name={paths.name} placeholder={name ?? "The model's"} />
          <Field label="Replicas" name={paths.replicas} type="number" placeholder="1" />
          <Field label="Tags" name={paths.tags} placeholder="chat, production" />
          {projects.length > 1 && (
            <Field as="select" label="Project" name={paths.project}>
              <option value="">The key's own</option>
              <Options of={projects} />
            </Field>
          )}
          {!presetsOnly && (
            <>
              <Field as="select" label="Engine" name={paths.engine}>
                <option value="">To suit the model</option>
                <Options of={catalog.runtimeVariants} />
              </Field>
              {presets.length > 0 && (
                <Field as="select" label="Preset" name={paths.preset}>
                  <option value="">None</option>
                  <Options of={presets} />
                </Field>
              )}
              {groups.length > 1 && (
                <Field as="select" label="Resource group" name={paths.group}>
                  {canWriteRevision("default") && <option value="">The default</option>}
                  <Options of={writable} />
                </Field>
              )}
              <Field label="Model version" name={paths.version} placeholder="A commit, tag or branch" />
              <Field label="NVIDIA GPUs for each replica" name={paths.gpus} type="number" />
              <Field label="Longest context" name={paths.context} type="number" placeholder="The model's" />
              <Field label="Hugging Face secret" name={paths.secret} placeholder="A project secret's name" />
              <Field label="Image" name={paths.image} placeholder="The engine's" />
              <div className="contents" hidden={engine !== "custom"}>
                <Field
                  as="textarea"
                  label="Commands"
                  name={paths.commands}
                  disabled={engine !== "custom"}
                  hint="A shell runs these lines. The last one serves, on the port $PORT."
                />
              </div>
              <Field as="textarea" label="Engine arguments" name={paths.args} hint="One on each line." />
              <Field as="textarea" label="Environment" name={paths.variables} hint="NAME=value on each line." />
            </>
          )}
          {isAdmin && <PriceFields at="price" />}
          {isAdmin && <SharingField name={paths.shared} />}
        </div>
        <Checkbox label="Let anyone call it, without a key" name={paths.public} />
      </details>
    </>
  );
}
