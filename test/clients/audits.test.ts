import assert from "node:assert/strict";
import { test } from "node:test";
import { auditServer } from "graphql-http";
import { createClient } from "graphql-sse";
import { authorization, create, url } from "./server.ts";

test("every audit of graphql-http passes", async (t) => {
  const fetchFn = (input: string, init?: RequestInit): Promise<Response> => {
    const request = new Request(input, init);
    request.headers.set("authorization", authorization);
    return fetch(request);
  };
  const results = await auditServer({ url, fetchFn });
  assert.deepEqual(
    results.flatMap((r) => (r.status === "ok" ? [] : [`${r.name}: ${r.reason}`])),
    [],
  );
  assert(results.length >= 60);
  t.diagnostic(`${results.length} audits`);
});

test("graphql-sse subscribes, and sees a query complete", async () => {
  await create("streamed");
  const client = createClient({ url, headers: { authorization }, retryAttempts: 0 });
  const events = client.iterate({ query: `subscription { deploymentChanged(id: "streamed") { status } }` });
  assert.deepEqual((await events.next()).value, { data: { deploymentChanged: { status: "PENDING" } } });
  await events.return?.();

  const answers: unknown[] = [];
  for await (const answer of client.iterate({ query: `{ viewer { role } }` })) answers.push(answer);
  assert.deepEqual(answers, [{ data: { viewer: { role: "ADMIN" } } }]);
  client.dispose();
});
