import { skipToken, useMutation, useQuery } from "@apollo/client/react";
import { useEffect, useRef, useState } from "react";
import { Redirect, useLocation } from "wouter";
import { readError } from "../api/errors";
import {
  ApplyDeploymentDocument,
  CatalogDocument,
  type CatalogQuery,
  CreateDeploymentDocument,
  type CreateDeploymentInput,
  PlanDocument,
} from "../api/generated";
import { useViewer } from "../api/viewer";
import { Dialog } from "../ui/Dialog";
import { Diff } from "../ui/Diff";
import { Checkbox, Form, OtherProblems, useSubmit, Values } from "../ui/Form";
import { Pending, Warnings } from "../ui/Notice";
import { useDebounced } from "../ui/useDebounced";
import { DeployFields } from "./DeployFields";
import { readDeployment } from "./input";
import { Plan, Snippets } from "./Plan";

export function DeployPage() {
  const { canWrite } = useViewer();
  const { data, error, refetch } = useQuery(CatalogDocument);
  if (!canWrite) return <Redirect href="/" replace />;
  return (
    <>
      <title>Deploy · Infergate</title>
      <div className="heading">
        <h1>Deploy a model</h1>
      </div>
      {data ? <DeployForm catalog={data} /> : <Pending error={error} retry={refetch} />}
    </>
  );
}

interface Draft {
  input?: CreateDeploymentInput;
  error?: unknown;
}

function readDraft(form: HTMLFormElement): Draft {
  try {
    return { input: readDeployment(new Values(form)) };
  } catch (error) {
    return { error };
  }
}

function DeployForm({ catalog }: { catalog: CatalogQuery }) {
  const [, navigate] = useLocation();
  const form = useRef<HTMLFormElement>(null);
  const [typed, setTyped] = useState<Draft>({});
  const [accepted, setAccepted] = useState<string[]>([]);
  const [asking, setAsking] = useState(false);
  useEffect(() => {
    if (form.current) setTyped(readDraft(form.current));
  }, []);

  // The plan follows the form as it is typed in, and only the input of the plan on show can be applied.
  const draft = useDebounced(typed, 300);
  const planned = useQuery(
    PlanDocument,
    draft.input
      ? { variables: { input: draft.input }, fetchPolicy: "no-cache", nextFetchPolicy: "no-cache" }
      : skipToken,
  );
  const error = draft.error ?? (draft.input && planned.error);
  const plan = draft.input && !error ? (planned.data ?? planned.previousData)?.planDeployment : undefined;
  const blocking = plan?.warnings.filter((warning) => warning.blocking).map(({ code }) => code) ?? [];
  const acknowledged = blocking.every((code) => accepted.includes(code));
  const input = draft.input && {
    ...draft.input,
    acknowledgedWarnings: blocking.length && acknowledged ? blocking : undefined,
  };
  const stale = typed !== draft || planned.loading;
  const ready = !stale && acknowledged && plan && plan.action !== "NONE";

  const [create] = useMutation(CreateDeploymentDocument);
  const [apply] = useMutation(ApplyDeploymentDocument);
  const open = (payload?: { deployment: { id: string } } | null) => navigate(`/deployments/${payload?.deployment.id}`);
  const { submit, busy, failure, reset } = useSubmit(async () => {
    if (!input) return;
    if (planned.error) await planned.refetch();
    else if (ready && plan.action !== "CREATE") setAsking(true);
    // Unlike apply, create fails if somebody has taken the name since the plan was made.
    else if (ready) open((await create({ variables: { input } })).data?.createDeployment);
  });

  return (
    <div className="columns">
      <div>
        <Form
          ref={form}
          className="card"
          failure={error ? readError(error) : failure}
          onSubmit={submit}
          onChange={(event) => {
            if (!event.target.getAttribute("name")) return;
            setTyped(readDraft(event.currentTarget));
            reset();
          }}
        >
          <DeployFields catalog={catalog} name={typed.input?.metadata.name} />
          <OtherProblems />
          <Warnings warnings={plan?.warnings ?? []} />
          {blocking.length > 0 && (
            <Checkbox
              label="Go ahead despite the warnings"
              checked={acknowledged}
              onChange={() => setAccepted(acknowledged ? [] : blocking)}
            />
          )}
          <button type="submit" className="primary" aria-disabled={busy || !ready}>
            {plan && plan.action !== "CREATE" ? "Apply" : "Deploy"}
          </button>
        </Form>
        {asking && input && plan && (
          <Dialog
            title={`Change ${input.metadata.name}?`}
            confirm="Apply"
            danger
            onClose={() => setAsking(false)}
            onConfirm={async () => open((await apply({ variables: { input } })).data?.applyDeployment)}
          >
            <p>A deployment has this name already. Whatever the form leaves out returns to its default.</p>
            <Diff changes={plan.changes} />
          </Dialog>
        )}
      </div>
      <div className="stack">
        <Plan plan={plan} name={input?.metadata.name} stale={stale} refused={Boolean(error)} />
        {input && <Snippets input={input} />}
      </div>
    </div>
  );
}
