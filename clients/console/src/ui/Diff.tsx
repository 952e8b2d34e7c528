import type { ChangeFragment } from "../api/generated";
import { percent, span } from "./format";

function show(value: unknown, path = ""): string {
  if (typeof value === "number" && path.endsWith("Seconds")) return span(value);
  if (typeof value === "number" && /(Rate|Agreement|percent)$/.test(path)) return percent(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function Diff({ changes }: { changes: ChangeFragment[] }) {
  return (
    <ul className="diff">
      {changes.map(({ path, from, to }) => (
        <li key={path + show(from) + show(to)}>
          <span className="muted">{path}</span>
          {from !== null && <del>{show(from, path)}</del>}
          {to !== null && <ins>{show(to, path)}</ins>}
        </li>
      ))}
    </ul>
  );
}
