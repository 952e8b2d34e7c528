import { skipToken, useMutation, useQuery } from "@apollo/client/react";
import { use, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Redirect, useLocation } from "wouter";
import { InputError, readError } from "../api/errors";
import {
  ApplyDeploymentDocument,
  CatalogDocument,
  type CatalogQuery,
  CreateDeploymentDocument,
  type CreateDeploymentInput,
  PlanDocument,
  type PlanQuery,
} from "../api/generated";
import { KeptContext } from "../api/kept";
import { useRetry } from "../api/live";
import { useViewer } from "../api/viewer";
import { Dialog } from "../ui/Dialog";
import { Diff } from "../ui/Diff";
import { useParam } from "../ui/Filters";
import { Checkbox, Form, OtherProblems, showProblem, useSubmit } from "../ui/Form";
import { Pending, Warnings } from "../ui/Notice";
import { useDebounced } from "../ui/useDebounced";
import { readForm } from "../ui/Values";
import { DeployFields } from "./DeployFields";
import { paths, readDeployment } from "./input";
import { Plan, Snippets } from "./Plan";

export function DeployPage() {
  const { canWrite } = useViewer();
  const { data, error, refetch } = useQuery(CatalogDocument);
  if (!canWrite) return <Redirect href="/deployments" replace />;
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
    return { input: readDeployment(readForm(form)) };
  } catch (error) {
    return { error };
  }
}

function fill(form: HTMLFormElement, entries: [name: string, value: unknown][]): void {
  for (const [name, value] of entries) {
    const field = form.elements.namedItem(name) as HTMLInputElement | null;
    if (field?.type === "checkbox") field.checked = true;
    else if (field) field.value = String(value);
  }
}

function DeployForm({ catalog }: { catalog: CatalogQuery }) {
  const [, navigate] = useLocation();
  const form = useRef<HTMLFormElement>(null);
  const [typed, setTyped] = useState<Draft>({});
  const [accepted, setAccepted] = useState<string[]>([]);
  // The plan that is being confirmed, which stays as it was shown.
  const [asking, setAsking] = useState<PlanQuery["planDeployment"]>();
  const kept = use(KeptContext);
  const linkedEngine = useParam("engine");
  const [initial] = useState(() => {
    const entries = (kept.get("deploy") ?? []) as [string, unknown][];
    return linkedEngine ? [...entries, [paths.engine, linkedEngine] as [string, unknown]] : entries;
  });
  const [engine, setEngine] = useState(
    () => initial.findLast(([name]) => name === paths.engine)?.[1] as string | undefined,
  );
  useEffect(() => {
    if (!form.current) return;
    fill(form.current, initial);
    setTyped(readDraft(form.current));
  }, [initial]);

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
  const open = (payload?: { deployment: { id: string } } | null) => {
    kept.delete("deploy");
    navigate(`/deployments/${payload?.deployment.id}`);
  };
  useRetry(planned.error && readError(planned.error).code === "UNREACHABLE", planned.refetch);

  // A submit that comes before the plan is made again once that is there.
  const [early, setEarly] = useState(false);
  useEffect(() => {
    if (!early || stale) return;
    setEarly(false);
    form.current?.requestSubmit();
  }, [early, stale]);
  const { submit, busy, failure, reset } = useSubmit(async (values) => {
    if (!readDeployment(values))
      throw new InputError(paths.model, "is needed, unless you choose an engine or a preset");
    if (stale) setEarly(true);
    else if (error) throw error;
    else if (!ready || !input) form.current && showProblem(form.current);
    else if (plan.action !== "CREATE") setAsking(plan);
    // Unlike apply, create fails if somebody has taken the name since the plan was made.
    else open((await create({ variables: { input } })).data?.createDeployment);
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
            const values = new FormData(event.currentTarget);
            kept.set(
              "deploy",
              [...values].filter(([, value]) => value),
            );
            flushSync(() => setEngine(values.get(paths.engine)?.toString()));
            setTyped(readDraft(event.currentTarget));
            setEarly(false);
            reset();
          }}
        >
          <DeployFields
            catalog={catalog}
            name={typed.input?.metadata.name}
            engine={engine}
            unfolded={initial.some(([name]) => name !== paths.model)}
          />
          <OtherProblems />
          <Warnings warnings={plan?.warnings ?? []} />
          {blocking.length > 0 && (
            <Checkbox
              label="Go ahead despite the warnings"
              checked={acknowledged}
              onChange={() => setAccepted(acknowledged ? [] : blocking)}
            />
          )}
          <button
            type="submit"
            className="primary"
            aria-disabled={busy || Boolean(error) || !acknowledged || plan?.action === "NONE"}
          >
            {plan && plan.action !== "CREATE" ? "Apply" : "Deploy"}
          </button>
        </Form>
        {asking && input && (
          <Dialog
            title={`Change ${input.metadata.name}?`}
            confirm="Apply"
            danger
            onClose={() => {
              setAsking(undefined);
              void Promise.allSettled([planned.refetch()]);
            }}
            onConfirm={async () =>
              open((await apply({ variables: { input, version: asking.version } })).data?.applyDeployment)
            }
          >
            <p>A deployment has this name already. Whatever the form leaves out returns to its default.</p>
            <Diff changes={asking.changes} />
          </Dialog>
        )}
      </div>
      <div className="stack">
        <Plan plan={plan} input={input} stale={stale} refused={Boolean(error)} />
        {input && <Snippets input={input} />}
      </div>
    </div>
  );
}
