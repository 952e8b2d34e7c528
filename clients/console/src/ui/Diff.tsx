import type { ChangeFragment } from "../api/generated";

const show = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export function Diff({ changes }: { changes: ChangeFragment[] }) {
  return (
    <ul className="diff">
      {changes.map(({ path, from, to }) => (
        <li key={path + show(from) + show(to)}>
          <span className="muted">{path}</span>
          {from !== null && <del>{show(from)}</del>}
          {to !== null && <ins>{show(to)}</ins>}
        </li>
      ))}
    </ul>
  );
}
