import { InMemoryCache } from "@apollo/client";
import { relayStylePagination } from "@apollo/client/utilities";

const paged = () => relayStylePagination(["filter", "orderBy", "includeDestroyed", "includeTerminated"]);

export const cache = new InMemoryCache({
  typePolicies: {
    Query: { fields: { deployments: paged(), revisions: paged(), replicas: paged() } },
    ModelDeployment: { fields: { revisions: paged(), replicas: paged(), events: paged() } },
    // These have no ID, so two queries that select different fields of one are merged.
    ReplicaState: { merge: true },
    NetworkAccess: { merge: true },
    Scaling: { merge: true },
    DeploymentOptions: { merge: true },
    Viewer: { keyFields: ["userId"] },
  },
});
