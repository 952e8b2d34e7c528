import { useMutation } from "@apollo/client/react";
import { Link } from "wouter";
import {
  CreateProjectDocument,
  DeleteProjectDocument,
  type ProjectFragment,
  ProjectsDocument,
  UpdateProjectDocument,
} from "../api/generated";
import { usePolledQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { DeleteButton, DialogButton } from "../ui/Dialog";
import { Search, useSearchText } from "../ui/Filters";
import { Field } from "../ui/Form";
import { gibibytes } from "../ui/format";
import { Meter } from "../ui/Meter";
import { toastWarnings } from "../ui/Notice";
import { usePage } from "../ui/Pager";
import { Rows } from "../ui/Rows";
import { List } from "../ui/Table";
import type { Values } from "../ui/Values";
import { BudgetFields, readBudget, Spend } from "./Budget";

export function Projects() {
  const { isAdmin } = useViewer();
  const { data, error } = usePolledQuery(ProjectsDocument, { search: useSearchText(), ...usePage() });
  const [create] = useMutation(CreateProjectDocument);
  const [remove] = useMutation(DeleteProjectDocument);
  return (
    <>
      <search className="filters">
        <Search placeholder="Search names" />
        {isAdmin && (
          <DialogButton
            label="Create a project"
            title="Create a project"
            confirm="Create"
            onConfirm={(form) => create({ variables: { name: form.text("name") ?? "" } })}
          >
            <Field
              label="Name"
              name="name"
              hint="A project has its own deployments, keys, secrets and budget."
              required
            />
          </DialogButton>
        )}
      </search>
      <List
        connection={data?.projects}
        error={error}
        noun="project"
        empty="No project matches."
        columns={[
          [
            "Project",
            ({ name }) => (
              <Link href={`/usage?${new URLSearchParams({ project: name })}`} className="name">
                {name}
              </Link>
            ),
          ],
          ["Spent", (project) => <Spend budget={project.budget} />],
          [
            "Quota",
            ({ quota }) =>
              quota.length ? (
                quota.map((slot) => <SlotUse key={slot.resourceType} slot={slot} />)
              ) : (
                <span className="muted">No quota</span>
              ),
          ],
          [
            "",
            (project) =>
              isAdmin && (
                <>
                  <Limits project={project} />
                  {project.name !== "default" && (
                    <DeleteButton name={project.name} action={() => remove({ variables: { id: project.id } })}>
                      It must have no deployment. Its keys, secrets and history of usage go with it.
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

export function SlotUse({
  slot: { resourceType, used, total },
  calm,
}: {
  slot: ProjectFragment["quota"][number];
  calm?: boolean;
}) {
  const amount = (value: string) => (resourceType === "mem" ? gibibytes(Number(value)) : value);
  return (
    <Meter label={`${resourceType} in use`} share={Number(used) / Number(total) || 0} calm={calm}>
      {`${resourceType}: ${amount(used)}${total === null ? "" : ` of ${amount(total)}`}`}
    </Meter>
  );
}

function Limits({ project: { id, name, budget, quota } }: { project: ProjectFragment }) {
  const [update] = useMutation(UpdateProjectDocument);
  const save = async (form: Values) => {
    const entries = form.rows("quota.entries").map((at) => ({
      resourceType: form.text(`${at}.resourceType`) ?? "",
      quantity: form.text(`${at}.quantity`) ?? "",
    }));
    toastWarnings(
      (await update({ variables: { input: { id, budget: readBudget(form), quota: { entries } } } })).data
        ?.updateProject,
    );
  };
  return (
    <DialogButton label="Limits" title={`Budget and quota of ${name}`} confirm="Save" onConfirm={save}>
      <div className="fields">
        <BudgetFields budget={budget} />
      </div>
      <Rows noun="quota" initial={quota.length}>
        {(i) => (
          <>
            <Field
              label={`Quota ${i + 1}: resource`}
              name={`quota.entries[${i}].resourceType`}
              hint="cuda.device, cpu or mem."
              defaultValue={quota[i]?.resourceType ?? "cuda.device"}
              required
            />
            <Field
              label="Most that it holds"
              name={`quota.entries[${i}].quantity`}
              hint="Memory as in 256g."
              defaultValue={quota[i]?.total ?? ""}
              required
            />
          </>
        )}
      </Rows>
    </DialogButton>
  );
}
