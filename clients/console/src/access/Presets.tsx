import { useMutation } from "@apollo/client/react";
import {
  type CreateRevisionInput,
  DeletePresetDocument,
  type PresetFragment,
  PresetsDocument,
  SavePresetDocument,
} from "../api/generated";
import { usePolledQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { Code } from "../ui/Code";
import { DeleteButton, DialogButton } from "../ui/Dialog";
import { Search, useSearchText } from "../ui/Filters";
import { Field } from "../ui/Form";
import { toastWarnings } from "../ui/Notice";
import { usePage } from "../ui/Pager";
import { Lead, List } from "../ui/Table";
import type { Values } from "../ui/Values";

const example = { model: "Qwen/Qwen3-8B", modelRuntimeConfig: { maxModelLen: 8192 } };

export function Presets() {
  const { isAdmin } = useViewer();
  const { data, error } = usePolledQuery(PresetsDocument, { search: useSearchText(), ...usePage() });
  const [remove] = useMutation(DeletePresetDocument);
  return (
    <>
      <search className="filters">
        <Search placeholder="Search names" />
        {isAdmin && <Edit />}
      </search>
      <List
        connection={data?.revisionPresets}
        error={error}
        noun="preset"
        empty="There is none. A preset has settings that an ADMIN has approved, for anyone's deployment to start from."
        columns={[
          [
            "Preset",
            ({ name, description, spec }) => (
              <Lead name={name} about={[description]}>
                <details>
                  <summary className="muted">Its settings</summary>
                  <Code>{JSON.stringify(spec, null, 2)}</Code>
                </details>
              </Lead>
            ),
          ],
          [
            "",
            (preset) =>
              isAdmin && (
                <>
                  <Edit preset={preset} />
                  <DeleteButton name={preset.name} action={() => remove({ variables: { id: preset.id } })}>
                    Revisions that were made from it stay as they are.
                  </DeleteButton>
                </>
              ),
          ],
        ]}
      />
    </>
  );
}

function Edit({ preset }: { preset?: PresetFragment }) {
  const [upsert] = useMutation(SavePresetDocument);
  const save = async (form: Values) => {
    const input = {
      name: preset?.name ?? form.text("name") ?? "",
      description: form.text("description"),
      revision: form.json("revision") as CreateRevisionInput,
    };
    toastWarnings((await upsert({ variables: { input } })).data?.upsertRevisionPreset);
  };
  return (
    <DialogButton
      label={preset ? "Edit" : "Add a preset"}
      title={preset?.name ?? "Add a preset"}
      confirm="Save"
      onConfirm={save}
    >
      {!preset && <Field label="Name" name="name" hint="One of this name is replaced." required />}
      <Field label="Description" name="description" defaultValue={preset?.description ?? ""} />
      <Field
        as="textarea"
        label="Settings"
        name="revision"
        hint="A revision in JSON, as the API takes it."
        defaultValue={JSON.stringify(preset?.spec ?? example, null, 2)}
        required
      />
    </DialogButton>
  );
}
