import { useLazyQuery } from "@apollo/client/react";
import { CaptureBodiesDocument, CapturesDocument } from "../api/generated";
import { usePolledQuery } from "../api/live";
import { Badge, type Tone } from "../ui/Badge";
import { Code } from "../ui/Code";
import { Search, useSearchText } from "../ui/Filters";
import { duration } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";
import { usePage } from "../ui/Pager";
import { Lead, List } from "../ui/Table";
import { Time } from "../ui/Time";
import type { DeploymentProps } from "./state";

const tones: Record<string, Tone> = { answered: "good", refused: "warn", failed: "bad" };

export function Requests({ deployment: { id, options } }: DeploymentProps) {
  const search = useSearchText();
  const { data, error } = usePolledQuery(CapturesDocument, {
    id,
    filter: { requestId: { equals: search } },
    ...usePage(),
  });
  const none = options.capture
    ? "No request has been captured yet."
    : "It captures no requests. Turn that on in its settings.";
  return (
    <>
      <search className="filters">
        <Search label="Request ID" placeholder="Find a request by its X-Request-Id" />
      </search>
      <List
        connection={data?.deployment?.requestCaptures}
        error={error}
        noun="request"
        empty={search ? "No captured request has this ID." : none}
        columns={[
          [
            "Request",
            (r) => (
              <Lead name={`${r.method} ${r.path}`} about={[r.caller, r.requestId]}>
                <Bodies id={r.id} />
              </Lead>
            ),
          ],
          ["Outcome", (r) => <Badge tone={tones[r.outcome ?? ""]}>{`${r.statusCode} ${r.outcome ?? ""}`}</Badge>],
          ["Took", (r) => duration(r.latencyMs / 1000)],
          ["When", (r) => <Time value={r.receivedAt} />],
        ]}
      />
    </>
  );
}

function Bodies({ id }: { id: string }) {
  const [load, { data, error }] = useLazyQuery(CaptureBodiesDocument, {
    fetchPolicy: "no-cache",
    nextFetchPolicy: "no-cache",
    errorPolicy: "all",
  });
  const capture = data?.node?.__typename === "RequestCapture" ? data.node : undefined;
  return (
    <details onToggle={(event) => event.newState === "open" && load({ variables: { id } })}>
      <summary>Bodies</summary>
      <ErrorNotice error={error} />
      {capture && (
        <div className="sides">
          <Code>{capture.requestBody ?? "The request was not kept."}</Code>
          <Code>{capture.responseBody ?? "The answer was not kept."}</Code>
        </div>
      )}
      {capture?.truncated && <small className="muted">A body was cut short when it was captured.</small>}
    </details>
  );
}
