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
  const button = (label: string, enabled: boolean | undefined, name: string, cursor?: string | null) => (
    <button type="button" aria-disabled={!enabled} onClick={() => enabled && go(name, cursor)}>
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
