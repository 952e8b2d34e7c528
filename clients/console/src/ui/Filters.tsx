// Controls whose values are in the URL, so that a filtered page can be reloaded and linked to.
import { useSearchParams } from "wouter";
import { useViewer } from "../api/viewer";
import { Checkbox } from "./Form";
import { useSetParam } from "./Pager";
import { useDebounced } from "./useDebounced";

export function useParam(name: string): string | undefined {
  return useSearchParams()[0].get(name) || undefined;
}

/** The text of a Search, once the typing has paused. */
export function useSearchText(name = "q"): string | undefined {
  return useDebounced(useParam(name)?.trim(), 200) || undefined;
}

/** The ID of the project that a ProjectFilter has chosen. */
export function useProjectId(): string | undefined {
  const name = useParam("project");
  return useViewer().projects.find((project) => project.name === name)?.id;
}

export function Search({
  label = "Search",
  name = "q",
  placeholder,
}: {
  label?: string;
  name?: string;
  placeholder: string;
}) {
  const setParam = useSetParam({ replace: true });
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={placeholder}
      value={useParam(name) ?? ""}
      onChange={(event) => setParam(name, event.target.value)}
    />
  );
}

export function Select({
  label,
  name,
  options,
}: {
  label: string;
  name: string;
  options: [value: string, label: string][];
}) {
  const setParam = useSetParam({ replace: true });
  return (
    <select aria-label={label} value={useParam(name) ?? ""} onChange={(event) => setParam(name, event.target.value)}>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function Toggle({ label, name }: { label: string; name: string }) {
  const [on, setParam] = [Boolean(useParam(name)), useSetParam({ replace: true })];
  return <Checkbox label={label} checked={on} onChange={() => setParam(name, on ? null : "1")} />;
}

export function ProjectFilter() {
  const { projects } = useViewer();
  if (projects.length < 2) return null;
  const options = projects.map(({ name }): [string, string] => [name, name]);
  return <Select label="Project" name="project" options={[["", "All projects"], ...options]} />;
}
