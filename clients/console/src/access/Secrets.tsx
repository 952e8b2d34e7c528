import { useMutation } from "@apollo/client/react";
import { DeleteSecretDocument, LockSecretDocument, SecretsDocument, SetSecretDocument } from "../api/generated";
import { usePolledQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { ActionButton, DeleteButton, DialogButton } from "../ui/Dialog";
import { ProjectFilter, useProjectId } from "../ui/Filters";
import { Field } from "../ui/Form";
import { usePage } from "../ui/Pager";
import { ProjectField } from "../ui/ProjectField";
import { Lead, List } from "../ui/Table";
import { Time } from "../ui/Time";
import type { Values } from "../ui/Values";

export function Secrets() {
  const { isAdmin, projects } = useViewer();
  const { data, error } = usePolledQuery(SecretsDocument, { projectId: useProjectId(), ...usePage() });
  const [set] = useMutation(SetSecretDocument);
  const [lock] = useMutation(LockSecretDocument);
  const [remove] = useMutation(DeleteSecretDocument);
  const save = (form: Values) => {
    // A single line loses the newline that came with the paste. A file of several stays whole.
    const value = String(form.get("value")).replace(/^(.*)\r?\n$/, "$1");
    return set({ variables: { input: { name: form.text("name") ?? "", projectId: form.text("projectId"), value } } });
  };
  return (
    <>
      <header>
        <p className="muted">Revisions and providers name secrets. A value can never be read back.</p>
        <div className="actions">
          <ProjectFilter />
          <DialogButton label="Set a secret" title="Set a secret" confirm="Save" onConfirm={save}>
            <div className="fields">
              <Field label="Name" name="name" hint="One of this name gets the new value." required />
              <ProjectField />
              <Field
                as="textarea"
                label="Value"
                name="value"
                hint="Running replicas keep the old one until they restart."
                required
              />
            </div>
          </DialogButton>
        </div>
      </header>
      <List
        connection={data?.projectSecrets}
        error={error}
        noun="secret"
        empty="There is no secret."
        columns={[
          [
            "Secret",
            ({ name, projectId, locked, usedBy }) => (
              <Lead
                name={name}
                about={[
                  projects.find(({ id }) => id === projectId)?.name,
                  locked && "only an ADMIN can change it",
                  usedBy.length > 0 && `used by ${usedBy.map((d) => d.name).join(", ")}`,
                ]}
              />
            ),
          ],
          ["Set", (secret) => <Time value={secret.updatedAt} />],
          [
            "",
            ({ id, name, locked }) => (
              <>
                {isAdmin && (
                  <ActionButton
                    secondary
                    label={locked ? "Unlock" : "Lock"}
                    action={() => lock({ variables: { id, locked: !locked } })}
                  />
                )}
                {(isAdmin || !locked) && (
                  <DeleteButton name={name} action={() => remove({ variables: { id } })}>
                    Its value is lost. Nothing may be using it.
                  </DeleteButton>
                )}
              </>
            ),
          ],
        ]}
      />
    </>
  );
}
