import { useMutation } from "@apollo/client/react";
import {
  ApplyProviderDocument,
  DeleteProviderDocument,
  type ProviderFragment,
  ProvidersDocument,
} from "../api/generated";
import { usePolledQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { DeleteButton, DialogButton } from "../ui/Dialog";
import { ProjectFilter, Search, useProjectId, useSearchText } from "../ui/Filters";
import { Field } from "../ui/Form";
import { usePage } from "../ui/Pager";
import { ProjectField } from "../ui/ProjectField";
import { Lead, List } from "../ui/Table";
import type { Values } from "../ui/Values";

export function Providers() {
  const { isAdmin } = useViewer();
  const filter = { name: { iContains: useSearchText() }, projectId: { equals: useProjectId() } };
  const { data, error } = usePolledQuery(ProvidersDocument, { filter, ...usePage() });
  const [remove] = useMutation(DeleteProviderDocument);
  return (
    <>
      <search className="filters">
        <Search placeholder="Search names" />
        <ProjectFilter />
        {isAdmin && <Edit />}
      </search>
      <List
        connection={data?.providers}
        error={error}
        noun="provider"
        empty="There is none. A provider is a server outside Infergate, which a virtual model can have as a target."
        columns={[
          ["Provider", (p) => <Lead name={p.name} about={[p.project.name, p.baseUrl]} />],
          ["Its key's secret", (p) => p.apiKeySecret ?? "None"],
          [
            "",
            (p) =>
              isAdmin && (
                <>
                  <Edit provider={p} />
                  <DeleteButton name={p.name} action={() => remove({ variables: { id: p.id } })}>
                    No virtual model may have it as a target.
                  </DeleteButton>
                </>
              ),
          ],
        ]}
      />
    </>
  );
}

function Edit({ provider }: { provider?: ProviderFragment }) {
  const [apply] = useMutation(ApplyProviderDocument);
  const save = (form: Values) => {
    const input = {
      name: provider?.name ?? form.text("name") ?? "",
      projectId: provider?.project.name ?? form.text("projectId"),
      baseUrl: form.text("baseUrl") ?? "",
      apiKeySecret: form.text("apiKeySecret"),
      apiKeyHeader: form.text("apiKeyHeader"),
    };
    return apply({ variables: { input } });
  };
  return (
    <DialogButton
      label={provider ? "Edit" : "Add a provider"}
      title={provider?.name ?? "Add a provider"}
      confirm="Save"
      onConfirm={save}
    >
      <div className="fields">
        {!provider && <Field label="Name" name="name" hint="One of this name is replaced." required />}
        {!provider && <ProjectField />}
        <Field
          label="URL"
          name="baseUrl"
          placeholder="https://api.openai.com/v1"
          defaultValue={provider?.baseUrl}
          required
        />
        <Field
          label="Secret with its key"
          name="apiKeySecret"
          hint="The secret's name, and not the key."
          defaultValue={provider?.apiKeySecret ?? ""}
        />
        <Field
          label="Header for the key"
          name="apiKeyHeader"
          placeholder="Authorization"
          defaultValue={provider?.apiKeySecret ? provider.apiKeyHeader : ""}
        />
      </div>
    </DialogButton>
  );
}
