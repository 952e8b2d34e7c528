// Writes a deployment as code. JSON's quoted strings are also GraphQL's, Python's and YAML's.
import type { CreateDeploymentInput } from "../api/generated";

const quote = (value: unknown): string => JSON.stringify(value);
const indent = (text: string, by = "  "): string => text.replace(/^/gm, by);
const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const given = (object: object) => Object.entries(object).filter(([, value]) => value !== undefined);

/** A value on one line, as both GraphQL and YAML read it. */
function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isObject(value)) return quote(value);
  return `{${given(value)
    .map(([key, item]) => `${key}: ${inline(item)}`)
    .join(", ")}}`;
}

function block(object: object, nest: (body: string) => string): string {
  const line = ([key, value]: [string, unknown]) =>
    `${key}:${isObject(value) ? nest(indent(block(value, nest))) : ` ${inline(value)}`}`;
  return given(object).map(line).join("\n");
}

function graphql(input: CreateDeploymentInput): string {
  return `mutation {
  applyDeployment(input: {
${indent(
  block(input, (body) => ` {\n${body}\n}`),
  "    ",
)}
  }) {
    deployment { id status endpointUrl }
  }
}`;
}

function yaml(input: CreateDeploymentInput): string {
  return `# infergate apply -f deployment.yaml\n${block(input, (body) => `\n${body}`)}`;
}

function python({ metadata, initialRevision: revision, ...input }: CreateDeploymentInput): string {
  const [runtime, resources] = [revision?.modelRuntimeConfig, revision?.resourceConfig];
  const dict = (pairs?: [string, unknown][]) =>
    pairs && `{${pairs.map((pair) => pair.map(quote).join(": ")).join(", ")}}`;
  const plain = (value: unknown) => (value === undefined ? undefined : inline(value));
  const settings = {
    model: plain(revision?.model),
    model_version: plain(revision?.modelVersion),
    preset: plain(revision?.revisionPresetId),
    engine: plain(runtime?.runtimeVariantId),
    image: plain(revision?.image?.reference),
    commands: plain(revision?.modelDefinition?.models?.[0]?.service?.commands),
    replicas: plain(input.replicaCount),
    cloud: plain(resources?.resourceGroup?.name),
    resources: dict(resources?.resourceSlots?.entries.map((slot) => [slot.resourceType, slot.quantity])),
    max_model_len: plain(runtime?.maxModelLen),
    hf_token_secret: plain(runtime?.hfTokenSecret),
    extra_vllm_args: plain(runtime?.extraArgs),
    env: dict(runtime?.environ?.entries.map((variable) => [variable.name, variable.value])),
    tags: plain(metadata.tags),
    public: input.networkAccess?.openToPublic ? "True" : undefined,
    shared_with: plain(input.networkAccess?.sharedWith),
    price: input.price
      ? `Price(${given(input.price)
          .map(([name, value]) => `${name.replace("I", "_i")}=${quote(value)}`)
          .join(", ")})`
      : undefined,
    acknowledged_warnings: plain(input.acknowledgedWarnings),
  };
  return `from infergate import Deployment${input.price ? ", Price" : ""}

deployment = Deployment(${quote(metadata.name)}${metadata.projectId ? `, project=${quote(metadata.projectId)}` : ""})
deployment.start(
${given(settings)
  .map(([name, value]) => `    ${name}=${value},`)
  .join("\n")}
)
deployment.wait()`;
}

export const snippets = { GraphQL: graphql, Python: python, YAML: yaml };
