import { useSearchParams } from "wouter";
import type { PageFragment } from "../api/generated";
import { plural } from "./format";

const size = 25;

/** The arguments of a connection, for the page that the URL names. */
export function usePage(): { first?: number; after?: string; last?: number; before?: string } {
  const [params] = useSearchParams();
  const before = params.get("before");
  return before ? { last: size, before } : { first: size, after: params.get("after") ?? undefined };
}

/** Pages a list that has come whole. Its cursors are positions. */
export function usePageOf<Row>(rows: Row[] | undefined | null) {
  const { after, before } = usePage();
  if (!rows) return undefined;
  const start = Math.max(0, before ? Number(before) - size : Number(after ?? 0)) || 0;
  const end = start + size;
  const pageInfo = {
    hasPreviousPage: start > 0,
    hasNextPage: end < rows.length,
    startCursor: `${start}`,
    endCursor: `${end}`,
  };
  return { nodes: rows.slice(start, end), totalCount: rows.length, pageInfo };
}

/** Returns a function that sets one of the URL's parameters, and leaves the page that it was on. */
export function useSetParam({ replace = false } = {}): (name: string, value?: string | null) => void {
  const [, setParams] = useSearchParams();
  return (name, value) => {
    const params = new URLSearchParams(location.search);
    for (const stale of ["after", "before", name]) params.delete(stale);
    if (value) params.set(name, value);
    setParams(params, { replace });
  };
}

interface Props {
  /** Undefined if the page could not be read, as with a cursor that is not valid. */
  connection?: { totalCount: number; pageInfo: PageFragment };
  noun: string;
}

export function Pager({ connection, noun }: Props) {
  const { after, before } = usePage();
  const go = useSetParam();
  const info = connection?.pageInfo;
  const atStart = !after && !before;
  if (atStart && !info?.hasNextPage) return null;
  const turn = (name: string, cursor?: string | null) => {
    go(name, cursor);
    scrollTo(0, 0);
  };
  const button = (label: string, enabled: boolean | undefined, name: string, cursor?: string | null) => (
    <button type="button" aria-disabled={!enabled} onClick={() => enabled && turn(name, cursor)}>
      {label}
    </button>
  );
  return (
    <nav className="pager" aria-label="Pages">
      <span className="muted">{connection && plural(connection.totalCount, noun)}</span>

      {button("First", !atStart, "after")}
      {button("Previous", info?.hasPreviousPage, "before", info?.startCursor)}
      {button("Next", info?.hasNextPage, "after", info?.endCursor)}
    </nav>
  );
}
