import { useMutation } from "@apollo/client/react";
import { useState } from "react";
import {
  type CallerRole,
  CreateKeyDocument,
  type KeyFragment,
  KeysDocument,
  RevokeKeyDocument,
  UpdateKeyDocument,
} from "../api/generated";
import { usePolledQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { DeleteButton, DialogButton } from "../ui/Dialog";
import { ProjectFilter, useProjectId } from "../ui/Filters";
import { Checkbox, Field } from "../ui/Form";
import { toastWarnings } from "../ui/Notice";
import { usePage } from "../ui/Pager";
import { ProjectField } from "../ui/ProjectField";
import { type Secret, ShownOnce } from "../ui/ShownOnce";
import { Lead, List } from "../ui/Table";
import { Expiry, Time } from "../ui/Time";
import type { Values } from "../ui/Values";
import { BudgetFields, readBudget, Spend } from "./Budget";
import { describeRates, RateFields, readRates } from "./Rates";

const roles: Record<CallerRole, string> = {
  CALLER: "CALLER: only calls models",
  VIEWER: "VIEWER: also reads its project",
  MEMBER: "MEMBER: also changes it",
  ADMIN: "ADMIN: does all, in every project",
};

export function Keys() {
  const { data, error } = usePolledQuery(KeysDocument, { projectId: useProjectId(), ...usePage() });
  const [create] = useMutation(CreateKeyDocument, { fetchPolicy: "no-cache" });
  const [revoke] = useMutation(RevokeKeyDocument);
  const [fresh, setFresh] = useState<Secret[]>([]);

  const createKey = async (form: Values) => {
    const days = form.number("expiresAt");
    const input = {
      userName: form.text("userName") ?? "",
      role: form.text("role") as CallerRole,
      projectId: form.text("projectId"),
      models: form.list("models", /,/),
      planOnly: form.has("planOnly"),
      expiresAt: days ? new Date(Date.now() + days * 86_400_000).toISOString() : undefined,
      budget: readBudget(form),
      ...readRates(form),
    };
    const made = (await create({ variables: { input } })).data?.createApiKey;
    toastWarnings(made);
    if (made) setFresh([{ id: made.apiKey.id, name: `of ${input.userName}`, text: made.key }, ...fresh]);
  };

  return (
    <>
      <header>
        <p className="muted">A key opens the API and the models by its role.</p>
        <div className="actions">
          <ProjectFilter />
          <DialogButton label="Create a key" title="Create an API key" confirm="Create" onConfirm={createKey}>
            <NewKeyFields />
          </DialogButton>
        </div>
      </header>
      <ShownOnce noun="key" secrets={fresh} />
      <List
        connection={data?.apiKeys}
        error={error}
        noun="key"
        empty="There is no key."
        columns={[
          ["Key", (key) => <Lead name={key.userName} about={describe(key)} />],
          ["Spent", (key) => <Spend budget={key.budget} />],
          ["Last used", (key) => (key.lastUsedAt ? <Time value={key.lastUsedAt} /> : "–")],
          ["Expires", (key) => <Expiry value={key.expiresAt} />],
          [
            "",
            (key) => (
              <>
                <Limits apiKey={key} />
                <DeleteButton
                  label="Revoke"
                  name={`the key of ${key.userName}`}
                  action={() =>
                    revoke({ variables: { id: key.id } }).then(() => setFresh(fresh.filter(({ id }) => id !== key.id)))
                  }
                >
                  Requests with this key are refused from now on.
                </DeleteButton>
              </>
            ),
          ],
        ]}
      />
    </>
  );
}

const describe = (key: KeyFragment) => [
  `${key.prefix}…`,
  key.project ? `${key.role} of ${key.project.name}` : key.role,
  key.planOnly && "only plans",
  key.models && `opens ${key.models.join(", ") || "no model"}`,
  ...describeRates(key),
  key.createdBy && `made by ${key.createdBy}`,
];

function NewKeyFields() {
  const { isAdmin } = useViewer();
  const [role, setRole] = useState("CALLER");
  return (
    <>
      <div className="fields">
        <Field label="Whose it is" name="userName" required />
        <Field as="select" label="Role" name="role" value={role} onChange={(event) => setRole(event.target.value)}>
          {Object.entries(roles)
            .filter(([role]) => isAdmin || role === "CALLER")
            .map(([role, label]) => (
              <option key={role} value={role}>
                {label}
              </option>
            ))}
        </Field>
        {role !== "ADMIN" && <ProjectField />}
        {role === "CALLER" && (
          <Field label="Models" name="models" placeholder="All of its project's" hint="With commas between them." />
        )}
        <Field label="Days until it expires" name="expiresAt" type="number" min={1} max={36500} placeholder="Never" />
        <RateFields />
        <BudgetFields />
      </div>
      {(role === "MEMBER" || role === "ADMIN") && (
        <Checkbox label="Only read and plan, for a pipeline" name="planOnly" />
      )}
    </>
  );
}

function Limits({ apiKey }: { apiKey: KeyFragment }) {
  const [update] = useMutation(UpdateKeyDocument);
  const save = async (form: Values) => {
    const input = { id: apiKey.id, budget: readBudget(form), ...readRates(form) };
    toastWarnings((await update({ variables: { input } })).data?.updateApiKey);
  };
  return (
    <DialogButton label="Limits" title={`Limits of the key of ${apiKey.userName}`} confirm="Save" onConfirm={save}>
      <div className="fields">
        <RateFields rates={apiKey} />
        <BudgetFields budget={apiKey.budget} />
      </div>
    </DialogButton>
  );
}
