import { makeVar } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";
import { onlineVar } from "../api/client";
import { readError, type Warning } from "../api/errors";
import { useRetry } from "../api/live";
import { plain } from "./wording";

/** A query's failure. While the server is away the banner says so, once for the whole page. */
export function ErrorNotice({ error }: { error: unknown }) {
  const online = useReactiveVar(onlineVar);
  if (!error || !online) return null;
  return (
    <p role="alert" className="notice bad">
      {plain(readError(error).message)}
    </p>
  );
}

/** Stands in for data that has not come. After a failure, it tries again every few seconds. */
export function Pending({ error, retry }: { error: unknown; retry: () => unknown }) {
  useRetry(error, retry);
  return error ? <ErrorNotice error={error} /> : <p className="loading muted">Loading…</p>;
}

export function Warnings({ warnings }: { warnings: Warning[] }) {
  return warnings.map(({ code, message }) => (
    <p key={code + message} className="notice warn">
      {plain(message)} <code>{code}</code>
    </p>
  ));
}

const toastVar = makeVar("");

/** Tells of something that has no place of its own on the page. It stays until it is dismissed. */
export function toast(message: string): void {
  toastVar(plain(message));
}

/** Passes on the warnings of a mutation that went through. */
export function toastWarnings(payload: { warnings: Warning[] } | null | undefined, seen: string[] = []): void {
  const fresh = payload?.warnings.filter(({ code }) => !seen.includes(code)) ?? [];
  if (fresh.length > 0) toast(fresh.map(({ message }) => message).join(" "));
}

export function Toast() {
  const message = useReactiveVar(toastVar);
  return (
    <div role="status">
      {message && (
        <p className="toast card">
          {message}
          <button type="button" onClick={() => toastVar("")}>
            Dismiss
          </button>
        </p>
      )}
    </div>
  );
}
