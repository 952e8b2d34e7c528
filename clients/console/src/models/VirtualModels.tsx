import { useMutation } from "@apollo/client/react";
import { useState } from "react";
import { Link } from "wouter";
import {
  ApplyVirtualModelDocument,
  DeleteVirtualModelDocument,
  type ModelTargetInput,
  type VirtualModelFragment,
  VirtualModelsDocument,
} from "../api/generated";
import { usePolledQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { Badge } from "../ui/Badge";
import { DeleteButton, DialogButton } from "../ui/Dialog";
import { ProjectFilter, Search, useProjectId, useSearchText } from "../ui/Filters";
import { Field, Version } from "../ui/Form";
import { percent, sum } from "../ui/format";
import { ErrorNotice, toastWarnings } from "../ui/Notice";
import { Pager, usePage } from "../ui/Pager";
import { ProjectField } from "../ui/ProjectField";
import { Rows } from "../ui/Rows";
import { Empty, Lead, Table } from "../ui/Table";
import type { Values } from "../ui/Values";
import { plain } from "../ui/wording";
import { describePrice, PriceFields, readPrice, SharingField } from "./Price";

type Target = VirtualModelFragment["targets"][number];

export function VirtualModels() {
  const { canWrite } = useViewer();
  const filter = { name: { iContains: useSearchText() }, projectId: { equals: useProjectId() } };
  const { data, error } = usePolledQuery(VirtualModelsDocument, { filter, ...usePage() });
  return (
    <>
      <search className="filters">
        <Search placeholder="Search names" />
        <ProjectFilter />
        {canWrite && <Edit />}
      </search>
      <ErrorNotice error={error} />
      {data?.virtualModels.totalCount === 0 && (
        <Empty>
          There is none. A virtual model is a name with targets, which share its requests or stand in for each other.
        </Empty>
      )}
      {data?.virtualModels.nodes.map((model) => (
        <Model key={model.id} model={model} />
      ))}
      <Pager connection={data?.virtualModels} noun="virtual model" />
    </>
  );
}

const sharedNames = (model?: VirtualModelFragment) => model?.sharedWith.map(({ name }) => name).join(", ");

function Model({ model }: { model: VirtualModelFragment }) {
  const [remove] = useMutation(DeleteVirtualModelDocument, { variables: { id: model.id } });
  const tierWeight = (tier: number) => sum(model.targets.filter((t) => t.tier === tier).map((t) => t.weight));
  const name = ({ deployment, provider, model }: Target) =>
    deployment ? <Link href={`/deployments/${deployment.id}`}>{deployment.name}</Link> : `${provider?.name}/${model}`;
  return (
    <section className="stack" aria-label={model.name}>
      <header>
        <div className="title">
          <h2>{model.name}</h2>
          <span className="muted">
            {model.project.name}
            {model.sharedWith.length > 0 && `, shared with ${sharedNames(model)}`}
          </span>
        </div>
        {useViewer().canWrite && (
          <div className="actions">
            <Edit model={model} />
            <DeleteButton name={model.name} action={() => remove()}>
              Requests for this name are refused from now on. Its targets stay.
            </DeleteButton>
          </div>
        )}
      </header>
      <Table
        rows={model.targets.map((target, i) => ({ ...target, id: String(i) })).sort((a, b) => a.tier - b.tier)}
        columns={[
          [
            "Target",
            (t) => (
              <Lead
                name={name(t)}
                about={[t.adapter, t.price && describePrice(t.price), t.statusMessage && plain(t.statusMessage)]}
              />
            ),
          ],
          ["Tier", (t) => t.tier],
          ["Share of its tier", (t) => percent(t.weight / (tierWeight(t.tier) || 1))],
          [
            "State",
            (t) => <Badge tone={t.available ? "good" : "warn"}>{t.available ? "Available" : "Unavailable"}</Badge>,
          ],
        ]}
      />
    </section>
  );
}

function readTarget(form: Values, at: string): ModelTargetInput {
  const text = (name: string) => form.text(`${at}.${name}`);
  const [tier, weight] = [form.number(`${at}.tier`), form.number(`${at}.weight`)];
  return {
    deploymentId: text("deploymentId"),
    adapter: text("adapter"),
    providerId: text("providerId"),
    model: text("model"),
    price: readPrice(form, `${at}.price`),
    tier,
    weight,
  };
}

function Edit({ model }: { model?: VirtualModelFragment }) {
  const { isAdmin } = useViewer();
  const [apply] = useMutation(ApplyVirtualModelDocument);
  const save = async (form: Values, acknowledgedWarnings: string[]) => {
    const input = {
      name: model?.name ?? form.text("name") ?? "",
      projectId: model?.project.name ?? form.text("projectId"),
      // Version 0 is that of a name that is free, so a new one replaces no other.
      expectedVersion: form.number("expectedVersion") ?? 0,
      targets: form.rows("targets").map((at) => readTarget(form, at)),
      sharedWith: isAdmin ? (form.list("sharedWith", /,/) ?? []) : undefined,
      acknowledgedWarnings,
    };
    toastWarnings((await apply({ variables: { input } })).data?.applyVirtualModel, acknowledgedWarnings);
  };
  return (
    <DialogButton
      label={model ? "Edit" : "Add a virtual model"}
      title={model ? `Targets of ${model.name}` : "Add a virtual model"}
      confirm="Save"
      onConfirm={save}
    >
      {model ? (
        <Version of={model} />
      ) : (
        <div className="fields">
          <Field label="Name" name="name" required />
          <ProjectField />
        </div>
      )}
      <p className="muted">The lowest tier that can take a request gets it. Within a tier, targets share by weight.</p>
      <Rows noun="target" initial={model?.targets.length ?? 1} least={1}>
        {(i) => <TargetFields index={i} target={model?.targets[i]} />}
      </Rows>
      {isAdmin && <SharingField name="sharedWith" projects={sharedNames(model)} />}
    </DialogButton>
  );
}

function TargetFields({ index, target }: { index: number; target?: Target }) {
  const [kind, setKind] = useState(target?.provider ? "A provider" : "A deployment");
  const at = `targets[${index}]`;
  return (
    <>
      <Field
        as="select"
        label={`Target ${index + 1}`}
        name={`${at}.kind`}
        value={kind}
        onChange={(event) => setKind(event.target.value)}
      >
        <option>A deployment</option>
        <option>A provider</option>
      </Field>
      {kind === "A deployment" ? (
        <>
          <Field
            key="deployment"
            label="Deployment"
            name={`${at}.deploymentId`}
            defaultValue={target?.deployment?.name}
            required
          />
          <Field
            key="adapter"
            label="Adapter"
            name={`${at}.adapter`}
            placeholder="None"
            defaultValue={target?.adapter ?? ""}
          />
        </>
      ) : (
        <>
          <Field label="Provider" name={`${at}.providerId`} defaultValue={target?.provider?.name} required />
          <Field label="Its name for the model" name={`${at}.model`} defaultValue={target?.model ?? ""} required />
          <PriceFields at={`${at}.price`} price={target?.price} />
        </>
      )}
      <Field label="Tier" name={`${at}.tier`} type="number" defaultValue={target?.tier ?? 0} />
      <Field label="Weight" name={`${at}.weight`} type="number" defaultValue={target?.weight ?? 1} />
    </>
  );
}
