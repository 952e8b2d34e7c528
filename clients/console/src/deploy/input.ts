// Turns the fields of a form into the API's inputs.
import { InputError } from "../api/errors";
import type { CreateDeploymentInput } from "../api/generated";
import { readPrice } from "../models/Price";
import type { Values } from "../ui/Values";

/** Each field of the deploy form, by its path in CreateDeploymentInput. */
export const paths = {
  model: "initialRevision.model",
  version: "initialRevision.modelVersion",
  preset: "initialRevision.revisionPresetId",
  engine: "initialRevision.modelRuntimeConfig.runtimeVariantId",
  context: "initialRevision.modelRuntimeConfig.maxModelLen",
  secret: "initialRevision.modelRuntimeConfig.hfTokenSecret",
  args: "initialRevision.modelRuntimeConfig.extraArgs",
  variables: "initialRevision.modelRuntimeConfig.environ",
  group: "initialRevision.resourceConfig.resourceGroup",
  gpus: "initialRevision.resourceConfig.resourceSlots",
  commands: "initialRevision.modelDefinition",
  image: "initialRevision.image",
  name: "metadata.name",
  project: "metadata.projectId",
  tags: "metadata.tags",
  replicas: "replicaCount",
  public: "networkAccess.openToPublic",
  shared: "networkAccess.sharedWith",
} as const;

/** Returns undefined until the form says what to run. */
export function readDeployment(form: Values): CreateDeploymentInput | undefined {
  const [model, preset, engine] = [form.text(paths.model), form.text(paths.preset), form.text(paths.engine)];
  const fallbackName = model ? nameOf(model) : (preset ?? engine);
  if (!fallbackName) return undefined;
  const [group, gpus] = [form.text(paths.group), form.number(paths.gpus)];
  const [commands, image] = [form.list(paths.commands), form.text(paths.image)];
  const entries = readVariables(form, paths.variables);

  return prune<CreateDeploymentInput>({
    metadata: {
      name: form.text(paths.name) ?? fallbackName,
      projectId: form.text(paths.project),
      tags: form.list(paths.tags, /,/),
    },
    replicaCount: form.number(paths.replicas),
    networkAccess: { openToPublic: form.has(paths.public) || undefined, sharedWith: form.list(paths.shared, /,/) },
    price: readPrice(form, "price"),
    initialRevision: {
      model,
      modelVersion: form.text(paths.version),
      revisionPresetId: preset,
      image: image ? { reference: image } : undefined,
      modelDefinition: commands && { models: [{ service: { commands } }] },
      modelRuntimeConfig: {
        runtimeVariantId: engine,
        maxModelLen: form.number(paths.context),
        hfTokenSecret: form.text(paths.secret),
        extraArgs: form.list(paths.args),
        environ: entries && { entries },
      },
      resourceConfig: {
        resourceGroup: group ? { name: group } : undefined,
        resourceSlots: gpus === undefined ? undefined : { entries: [{ resourceType: "cuda.device", quantity: gpus }] },
      },
    },
  });
}

/** "Qwen/Qwen3-8B" is named "Qwen3-8B", and "/models/tiny.gguf" is "tiny". */
function nameOf(model: string): string {
  return (
    model
      .split("/")
      .findLast(Boolean)
      ?.replace(/\.gguf$/i, "") || model
  );
}

/** Reads lines of NAME=value. A value keeps its spaces. */
export function readVariables(form: Values, field: string): { name: string; value: string }[] | undefined {
  if (!form.text(field)) return undefined;
  const lines = String(form.get(field)).split(/\r?\n/);
  return lines.flatMap((line, i) => {
    if (!line.trim()) return [];
    const at = line.indexOf("=");
    if (at < 0) throw new InputError(field, `has no “=” in line ${i + 1}; write NAME=value`);
    return { name: line.slice(0, at).trim(), value: line.slice(at + 1) };
  });
}

/** Drops what was left blank, and the objects that are empty without it. */
function prune<T extends object>(input: T): T {
  const isObject = (value: unknown): value is object => typeof value === "object" && !Array.isArray(value);
  const entries = Object.entries(input)
    .map(([key, value]) => [key, isObject(value) ? prune(value) : value])
    .filter(([, value]) => value !== undefined && !(isObject(value) && Object.keys(value).length === 0));
  return Object.fromEntries(entries);
}
