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
import { type Failure, readError } from "../api/errors";
import { sentence } from "./format";

// A field's name is its path in the API's input. That is all it takes to show each problem beside its field.

/** What was entered in a form. A blank field is undefined, which leaves it out of the request. */
export class Values extends FormData {
  text(name: string): string | undefined {
    return this.get(name)?.toString().trim() || undefined;
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : Number(text);
  }

  list(name: string, separator: RegExp = /\r?\n/): string[] | undefined {
    const items = this.text(name)?.split(separator);
    return items?.map((item) => item.trim()).filter(Boolean);
  }
}

/** Runs an action for a submitted form, once at a time, and keeps its failure. */
export function useSubmit(action: (form: Values) => unknown) {
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  async function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    try {
      await action(new Values(event.currentTarget));
      setFailure(undefined);
    } catch (error) {
      setFailure(readError(error));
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
    <form autoComplete="off" {...props}>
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
      {sentence(message)}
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
    .map(({ path, message }) => sentence(`${path === name ? label : label + path.slice(name.length)} ${message}`));
  const invalid = problems.length > 0;
  useEffect(() => {
    if (invalid) unfold(box.current);
  }, [invalid]);

  return (
    <div className="field" ref={box} onInvalid={() => unfold(box.current)}>
      <label htmlFor={id}>{label}</label>
      <Control
        id={id}
        spellCheck={false}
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
