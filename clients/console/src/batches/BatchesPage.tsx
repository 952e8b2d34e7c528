import { changesMade } from "../api/client";
import { InputError } from "../api/errors";
import { BatchesDocument, type BatchFragment } from "../api/generated";
import { usePolledQuery } from "../api/live";
import { rest } from "../api/rest";
import { useViewer } from "../api/viewer";
import { Badge, type Tone } from "../ui/Badge";
import { ActionButton, DialogButton } from "../ui/Dialog";
import { download } from "../ui/download";
import { ProjectFilter, Select, useParam, useProjectId } from "../ui/Filters";
import { Field, Options } from "../ui/Form";
import { plural, words } from "../ui/format";
import { Meter } from "../ui/Meter";
import { Page } from "../ui/Page";
import { usePage } from "../ui/Pager";
import { ProjectField } from "../ui/ProjectField";
import { Lead, List } from "../ui/Table";
import { Time } from "../ui/Time";
import type { Values } from "../ui/Values";
import { plain } from "../ui/wording";

const tones: Record<string, Tone> = {
  validating: "busy",
  in_progress: "busy",
  completed: "good",
  failed: "bad",
  expired: "warn",
  cancelling: "busy",
  cancelled: "off",
};
const endpoints = ["/v1/chat/completions", "/v1/completions", "/v1/embeddings", "/v1/responses"];
const statusName = (status: string) => words(status.toUpperCase());

export function BatchesPage() {
  const { canWrite } = useViewer();
  const filter = { status: { equals: useParam("status") }, projectId: { equals: useProjectId() } };
  const { data, error } = usePolledQuery(BatchesDocument, { filter, ...usePage() }, 2);
  return (
    <Page title="Batches" actions={canWrite && <Upload />}>
      <search className="filters">
        <Select
          label="Status"
          name="status"
          options={[["", "Any status"], ...Object.keys(tones).map((s): [string, string] => [s, statusName(s)])]}
        />
        <ProjectFilter />
      </search>
      <List
        connection={data?.batches}
        error={error}
        noun="batch"
        empty="There is none to show. A batch is a file of requests, which run on capacity that would be idle."
        columns={[
          [
            "Batch",
            (b) => (
              <Lead
                name={b.model ?? "No model yet"}
                about={[b.project?.name, b.endpoint, b.statusMessage && plain(b.statusMessage)]}
              />
            ),
          ],
          ["Status", (b) => <Badge tone={tones[b.status]}>{statusName(b.status)}</Badge>],
          [
            "Progress",
            ({ total, completed, failed }) => (
              <Meter
                label="Requests done"
                share={(completed + failed) / (total || 1)}
                calm
              >{`${completed.toLocaleString("en")} of ${plural(total, "request")}${failed ? `, ${failed} failed` : ""}`}</Meter>
            ),
          ],
          ["Created", (b) => <Time value={b.createdAt} />],
          ["", (b) => <Actions batch={b} />],
        ]}
      />
    </Page>
  );
}

function Upload() {
  const { key, projects } = useViewer();
  const run = async (form: Values) => {
    // A header cannot carry every name, so it gets the ID.
    const project = projects.find(({ name }) => name === form.text("projectId"));
    const [body, headers] = [new FormData(), { "OpenAI-Project": project?.id ?? "" }];
    body.set("purpose", "batch");
    body.set("file", form.get("file") as File);
    const uploaded = await rest(key, "files", { method: "POST", body, headers }).catch((error: Error) => {
      throw error instanceof TypeError ? error : new InputError("file", `was refused. ${error.message}`);
    });
    const { id } = await uploaded.json();
    try {
      await rest(key, "batches", {
        json: { input_file_id: id, endpoint: form.text("endpoint"), completion_window: "24h" },
        headers,
      });
      changesMade.next();
    } finally {
      // A batch keeps its file for as long as it needs it.
      await Promise.allSettled([rest(key, `files/${id}`, { method: "DELETE", headers })]);
    }
  };
  return (
    <DialogButton label="Run a batch" title="Run a batch" confirm="Run" onConfirm={run}>
      <Field
        label="File"
        name="file"
        type="file"
        hint="A request on each line, as OpenAI's Batch API takes them."
        required
      />
      <div className="fields">
        <Field as="select" label="Route of its requests" name="endpoint">
          <Options of={endpoints} />
        </Field>
        <ProjectField />
      </div>
    </DialogButton>
  );
}

function Actions({ batch }: { batch: BatchFragment }) {
  const { key } = useViewer();
  const path = `batches/${batch.id}`;
  const save = async (field: "output_file_id" | "error_file_id", name: string) => {
    const details = await (await rest(key, path)).json();
    // A batch whose file was invalid has its problems in the place of a file of errors.
    const content = details[field]
      ? await (await rest(key, `files/${details[field]}/content`)).blob()
      : new Blob(details.errors?.data.map((problem: object) => `${JSON.stringify(problem)}\n`));
    download(`${details.id}.${name}.jsonl`, content);
  };
  if (!batch.endedAt) {
    return (
      batch.status !== "cancelling" && (
        <DialogButton
          label="Cancel"
          title="Cancel this batch?"
          confirm="Cancel the batch"
          danger
          onConfirm={() => rest(key, `${path}/cancel`, { method: "POST" }).then(() => changesMade.next())}
        >
          <p>The answers so far are kept. The other requests do not run.</p>
        </DialogButton>
      )
    );
  }
  return (
    <>
      {batch.completed > 0 && (
        <ActionButton secondary label="Results" action={() => save("output_file_id", "results")} />
      )}
      {(batch.failed > 0 || batch.status === "failed") && (
        <ActionButton secondary label="Errors" action={() => save("error_file_id", "errors")} />
      )}
    </>
  );
}
