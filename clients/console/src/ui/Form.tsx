import {
  type ComponentProps,
  createContext,
  type ReactNode,
  type SubmitEvent,
  use,
  useEffect,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { flushSync } from "react-dom";
import { type Failure, readError } from "../api/errors";
import { readForm, type Values } from "./Values";
import { plain, within } from "./wording";

// A field's name is its path in the API's input. That is all it takes to show each problem beside its field.

/** Brings a form's first problem into view, and into focus if it is a field's. */
export function showProblem(form: HTMLFormElement): void {
  const problem = form.querySelector<HTMLElement>('[aria-invalid="true"], .notice');
  unfold(problem);
  problem?.scrollIntoView({ block: "center" });
  problem?.focus();
}

/** Runs an action for a submitted form, once at a time, and keeps its failure. */
export function useSubmit(action: (form: Values) => unknown) {
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  async function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (busy) return;
    const form = event.currentTarget;
    setBusy(true);
    try {
      await action(readForm(form));
      setFailure(undefined);
    } catch (error) {
      flushSync(() => setFailure(readError(error)));
      showProblem(form);
    } finally {
      setBusy(false);
    }
  }
  return { submit, busy, failure, reset: () => setFailure(undefined) };
}

const FormContext = createContext<{ failure?: Failure; names: string[]; setNames?: SetNames }>({ names: [] });
type SetNames = (update: (names: string[]) => string[]) => void;

const covers = (name: string, path: string) =>
  path === name || path.startsWith(`${name}.`) || path.startsWith(`${name}[`);

export function Form({ failure, children, ...props }: ComponentProps<"form"> & { failure?: Failure }) {
  const [names, setNames] = useState<string[]>([]);
  return (
    <form noValidate autoComplete="off" {...props}>
      <FormContext value={{ failure, names, setNames }}>{children}</FormContext>
    </form>
  );
}

/** Shows what is wrong that no field of the form shows. */
export function OtherProblems() {
  const { failure, names } = use(FormContext);
  if (!failure || failure.warnings.length > 0) return null;
  const unclaimed = failure.fields.filter(({ path }) => !names.some((name) => covers(name, path)));
  const messages = failure.fields.length ? unclaimed.map((p) => `${p.path} ${p.message}`.trim()) : [failure.message];
  return messages.map((message) => (
    <p key={message} role="alert" className="notice bad">
      {plain(message)}
    </p>
  ));
}

type FieldProps = { label: string; name: string; hint?: ReactNode } & (
  | ({ as?: "input" } & ComponentProps<"input">)
  | ({ as: "select" } & ComponentProps<"select">)
  | ({ as: "textarea" } & ComponentProps<"textarea">)
);

/** A problem must not hide in a part of the form that is folded away. */
const unfold = (field: Element | null) => field?.closest("details")?.setAttribute("open", "");

export function Field({ label, hint, as: Control = "input", ...props }: FieldProps) {
  const { name } = props;
  const { failure, setNames } = use(FormContext);
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    setNames?.((names) => [...names, name]);
    return () => setNames?.((names) => names.filter((other) => other !== name));
  }, [name, setNames]);

  const problems = (failure?.fields ?? [])
    .filter(({ path }) => covers(name, path))
    .map(({ path, message }) => plain(`${label}${within(path.slice(name.length))} ${message}`));
  const invalid = problems.length > 0;
  useEffect(() => {
    if (invalid) unfold(box.current);
  }, [invalid]);

  return (
    <div className="field" ref={box}>
      <label htmlFor={id}>{label}</label>
      <Control
        id={id}
        spellCheck={false}
        // The API takes 32 bits, and says so in no words of ours.
        max={"type" in props && props.type === "number" ? 2 ** 31 - 1 : undefined}
        aria-invalid={invalid}
        aria-describedby={`${id}-note`}
        {...(props as object)}
      />
      <small id={`${id}-note`} aria-live="polite" className={invalid ? "bad" : "muted"}>
        {invalid ? problems.join(" ") : hint}
      </small>
    </div>
  );
}

export function Checkbox({ label, ...props }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="checkbox">
      <input type="checkbox" {...props} /> {label}
    </label>
  );
}

/** Keeps the version that a form was opened with, for the API to refuse the edit if someone else's came first. */
export function Version({ of }: { of: { version: number } }) {
  const [version] = useState(of.version);
  return <input type="hidden" name="expectedVersion" value={version} />;
}

/** Options whose labels are their values. */
export function Options({ of }: { of: (string | { name: string })[] }) {
  return of.map((item) => {
    const name = typeof item === "string" ? item : item.name;
    return (
      <option key={name} value={name}>
        {name}
      </option>
    );
  });
}
