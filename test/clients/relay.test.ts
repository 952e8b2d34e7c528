import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { authorization, create, infergate, post, url } from "./server.ts";

const component = `graphql\`
  fragment Events_deployment on ModelDeployment
  @argumentDefinitions(count: { type: "Int", defaultValue: 1 }, cursor: { type: "String" })
  @refetchable(queryName: "EventsPaginationQuery") {
    events(first: $count, after: $cursor) @connection(key: "Events_events") {
      edges { node { reason } }
    }
  }
\`;`;

test("relay-compiler accepts a paginated fragment, and its query pages", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "relay-"));
  t.after(() => rmSync(dir, { recursive: true }));
  mkdirSync(join(dir, "src"));
  writeFileSync(join(dir, "src", "Events.js"), component);
  writeFileSync(join(dir, "schema.graphql"), infergate("schema"));
  writeFileSync(
    join(dir, "relay.config.json"),
    JSON.stringify({ src: "src", schema: "schema.graphql", language: "javascript" }),
  );
  execFileSync(process.execPath, [resolve("node_modules/relay-compiler/cli.js"), "--noWatchman"], { cwd: dir });

  const artifact = readFileSync(join(dir, "src", "__generated__", "EventsPaginationQuery.graphql.js"), "utf8");
  const query: string = JSON.parse(artifact.match(/"text": (".*")/)![1]);
  const id = await create("relayed");
  await post(url, authorization, `mutation { updateDeployment(input: {id: "relayed", tags: ["t"]}) { changed } }`);

  const first = (await post(url, authorization, query, { id })).data.node.events;
  const second = (await post(url, authorization, query, { id, cursor: first.pageInfo.endCursor })).data.node.events;
  assert.deepEqual([first.edges[0].node.reason, second.edges[0].node.reason], ["Updated", "Created"]);
});
