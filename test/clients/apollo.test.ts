import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { ApolloClient, ApolloLink, CombinedGraphQLErrors, gql, HttpLink, type TypedDocumentNode } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";
import { filter, firstValueFrom, shareReplay } from "rxjs";
import WebSocket from "ws";
import { cache } from "./cache.ts";
import { authorization, create, post, url } from "./server.ts";

const socket = createClient({
  url: url.replace(/^http/, "ws"),
  webSocketImpl: WebSocket,
  connectionParams: { authorization },
});
const http = new PersistedQueryLink({ sha256: (query) => createHash("sha256").update(query).digest("hex") }).concat(
  new HttpLink({ uri: url, headers: { authorization } }),
);
const client = new ApolloClient({
  cache,
  link: ApolloLink.split(({ operationType }) => operationType === "subscription", new GraphQLWsLink(socket), http),
});
after(() => socket.dispose());

interface Page {
  deployments: {
    edges: { node: { name: string; tags: string[] } }[];
    pageInfo: { hasNextPage: boolean; endCursor: string };
  };
}

const list: TypedDocumentNode<Page, { after?: string }> = gql`
  query List($after: String) {
    deployments(first: 2, after: $after, orderBy: { field: NAME, direction: ASC }) {
      edges { cursor node { id name tags } }
      pageInfo { hasNextPage endCursor }
    }
  }
`;

function cached(): string[] {
  return client.readQuery({ query: list })!.deployments.edges.map(({ node }) => [node.name, ...node.tags].join(" "));
}

test("pages, mutates and subscribes, and the cache follows by ID", async () => {
  for (const name of ["c", "a", "e", "b", "d"]) await create(name);

  const pages = client.watchQuery({ query: list });
  let page = (await pages.refetch()).data!;
  while (page.deployments.pageInfo.hasNextPage) {
    page = (await pages.fetchMore({ variables: { after: page.deployments.pageInfo.endCursor } })).data!;
  }
  assert.deepEqual(cached(), ["a", "b", "c", "d", "e"]);

  await client.mutate({
    mutation: gql`mutation { updateDeployment(input: { id: "b", tags: ["mutated"] }) { deployment { id tags } } }`,
  });
  assert.deepEqual(cached(), ["a", "b mutated", "c", "d", "e"]);

  const changed: TypedDocumentNode<{ deploymentChanged: { tags: string[] } }> =
    gql`subscription { deploymentChanged(id: "e") { id tags } }`;
  const events = client.subscribe({ query: changed }).pipe(shareReplay(1));
  await firstValueFrom(events);
  await post(url, authorization, `mutation { updateDeployment(input: {id: "e", tags: ["pushed"]}) { changed } }`);
  await firstValueFrom(events.pipe(filter(({ data }) => data?.deploymentChanged.tags.length === 1)));
  assert.deepEqual(cached(), ["a", "b mutated", "c", "d", "e pushed"]);
});

test("pages by offset, and through nodes", async () => {
  type Names = { deployments: { nodes: { name: string }[]; pageInfo: { endCursor: string } } };
  const names = (page?: Names | null) => page?.deployments.nodes.map(({ name }) => name).join("");
  const byOffset: TypedDocumentNode<Names, { offset: number }> = gql`
    query ($offset: Int) { deployments(limit: 2, offset: $offset, orderBy: { field: NAME, direction: ASC }) { nodes { id name } } }
  `;
  assert.equal(names((await client.query({ query: byOffset, variables: { offset: 0 } })).data), "ab");
  assert.equal(names((await client.query({ query: byOffset, variables: { offset: 2 } })).data), "cd");

  const byCursor: TypedDocumentNode<Names, { after?: string }> = gql`
    query ($after: String) {
      deployments(first: 2, after: $after, orderBy: { field: NAME, direction: DESC }) { nodes { id name } pageInfo { endCursor } }
    }
  `;
  const pages = client.watchQuery({ query: byCursor });
  const variables = { after: (await pages.refetch()).data!.deployments.pageInfo.endCursor };
  await Promise.all([pages.fetchMore({ variables }), pages.fetchMore({ variables })]);
  assert.equal(names(client.readQuery({ query: byCursor })), "edcb");
});

test("errors arrive with their codes and fields", async () => {
  const mutation = gql`mutation { createDeployment(input: { metadata: { name: "\\u0000" } }) { changed } }`;
  await assert.rejects(client.mutate({ mutation }), (error) => {
    assert(CombinedGraphQLErrors.is(error));
    assert.equal(error.errors[0].extensions?.code, "BAD_USER_INPUT");
    assert.match(JSON.stringify(error.errors[0].extensions?.fields), /input\.metadata\.name/);
    return true;
  });
});

test("the manual gives these type policies", () => {
  assert(readFileSync("../../docs/clients.md", "utf8").includes(readFileSync("cache.ts", "utf8")));
});
