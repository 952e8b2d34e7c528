import assert from "node:assert/strict";
import { test } from "node:test";
import { composeServices } from "@apollo/composition";
import { ApolloGateway, type GraphQLDataSourceProcessOptions, RemoteGraphQLDataSource } from "@apollo/gateway";
import { ApolloServer } from "@apollo/server";
import { startStandaloneServer } from "@apollo/server/standalone";
import { buildSubgraphSchema } from "@apollo/subgraph";
import { parse } from "graphql";
import { authorization, create, infergate, post, url } from "./server.ts";

// A host graph with its own node, viewer, User, Project, PageInfo and StringFilter.
const hostTypes = parse(`
  extend schema @link(url: "https://specs.apollo.dev/federation/v2.4", import: ["@key", "@shareable"])
  interface Node { id: ID! }
  type Query { node(id: ID!): Node, viewer: User!, users(name: StringFilter): UserConnection! }
  input StringFilter { like: String }
  type User implements Node { id: ID!, name: String!, project: Project, favourites: [ModelDeployment]! }
  type Project { title: String }
  type UserConnection { nodes: [User!]!, pageInfo: PageInfo! }
  type PageInfo @shareable { hasNextPage: Boolean!, hasPreviousPage: Boolean!, startCursor: String, endCursor: String }
  type ModelDeployment @key(fields: "id") { id: ID!, owner: User! }
`);

function compose(sdl: string, hostURL: string): ReturnType<typeof composeServices> {
  return composeServices([
    { name: "infergate", url, typeDefs: parse(sdl) },
    { name: "host", url: hostURL, typeDefs: hostTypes },
  ]);
}

class PassKeyOn extends RemoteGraphQLDataSource {
  override willSendRequest({ request, context }: GraphQLDataSourceProcessOptions): void {
    request.http?.headers.set("authorization", context.authorization);
  }
}

test("without renaming, only StringFilter clashes", () => {
  const { errors } = compose(infergate("schema", "--subgraph"), "http://127.0.0.1:1");
  assert.equal(errors?.length, 1, String(errors));
  assert.match(errors[0].message, /"StringFilter"/);
});

test("a gateway answers across both subgraphs, as the caller", async (t) => {
  const id = await create("shared");
  const ada = { id: "1", name: "Ada", favourites: [{ id }] };
  const listen = { host: "127.0.0.1", port: 0 };
  const host = new ApolloServer({
    schema: buildSubgraphSchema({
      typeDefs: hostTypes,
      resolvers: { Query: { viewer: () => ada }, ModelDeployment: { owner: () => ada } },
    }),
  });
  const hostURL = (await startStandaloneServer(host, { listen })).url;
  t.after(() => host.stop());

  const { supergraphSdl, errors } = compose(
    (await post(url, authorization, "{ _service { sdl } }")).data._service.sdl,
    hostURL,
  );
  assert(supergraphSdl, String(errors));
  const gateway = new ApolloServer({
    gateway: new ApolloGateway({ supergraphSdl, buildService: ({ url }) => new PassKeyOn({ url }) }),
  });
  const front = (
    await startStandaloneServer(gateway, {
      listen,
      context: async ({ req }) => ({ authorization: req.headers.authorization }),
    })
  ).url;
  t.after(() => gateway.stop());

  const across = `query($name: InfergateStringFilter) {
    deployments(filter: {name: $name}) { nodes { name owner { name } } pageInfo { hasNextPage } }
    viewer { favourites { status } }
  }`;
  assert.deepEqual(await post(front, authorization, across, { name: { iContains: "SHA" } }), {
    data: {
      deployments: { nodes: [{ name: "shared", owner: { name: "Ada" } }], pageInfo: { hasNextPage: false } },
      viewer: { favourites: [{ status: "PENDING" }] },
    },
  });

  const mutation = `mutation { updateDeployment(input: {id: "shared", tags: ["federated"]}) { deployment { tags owner { name } } } }`;
  assert.deepEqual(await post(front, authorization, mutation), {
    data: { updateDeployment: { deployment: { tags: ["federated"], owner: { name: "Ada" } } } },
  });

  const viewer = await post(
    url,
    authorization,
    `mutation { createApiKey(input: {userName: "v", role: VIEWER, projectId: "default"}) { key } }`,
  );
  assert.equal(
    (await post(front, `Bearer ${viewer.data.createApiKey.key}`, mutation)).errors?.[0].extensions.code,
    "FORBIDDEN",
  );
  assert.equal((await post(front, "Bearer wrong", mutation)).errors?.[0].extensions.code, "UNAUTHENTICATED");
});
