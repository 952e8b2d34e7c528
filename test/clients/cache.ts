import { type FieldPolicy, InMemoryCache, type Reference } from "@apollo/client";

type Item = Reference & { node?: Reference };
type Page = { edges?: Item[]; nodes?: Item[]; pageInfo?: object };
const id = (item: Item) => (item.node ?? item).__ref;

// Pages by cursor join into one list, in edges and in nodes. A page by offset is a list of its own.
const paged: FieldPolicy<Page> = {
  keyArgs: ["filter", "orderBy", "includeDestroyed", "includeTerminated", "limit", "offset"],
  merge(existing = {}, incoming, { args }) {
    const merged = { ...existing, ...incoming, pageInfo: { ...existing.pageInfo, ...incoming.pageInfo } };
    for (const list of ["edges", "nodes"] as const) {
      const page = incoming[list];
      if (!page || !(args?.after || args?.before)) continue;
      const others = (existing[list] ?? []).filter((old) => !id(old) || !page.some((item) => id(item) === id(old)));
      merged[list] = args.after ? [...others, ...page] : [...page, ...others];
    }
    return merged;
  },
};

export const cache = new InMemoryCache({
  typePolicies: {
    Query: { fields: { deployments: paged, revisions: paged, replicas: paged } },
    ModelDeployment: { fields: { revisions: paged, replicas: paged, events: paged } },
    // These have no ID, so two queries that select different fields of one are merged.
    ReplicaState: { merge: true },
    NetworkAccess: { merge: true },
    Scaling: { merge: true },
    DeploymentOptions: { merge: true },
    Viewer: { keyFields: ["userId"] },
  },
});
