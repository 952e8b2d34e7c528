import { ApolloClient, ApolloLink, HttpLink, InMemoryCache, makeVar } from "@apollo/client";
import { ErrorLink } from "@apollo/client/link/error";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";
import { readError } from "./errors";
import { authorization, socketUrl } from "./session";

/** False from when the socket is lost until it is back. */
export const onlineVar = makeVar(true);

/** Returns a client for one key. Signing out drops it, and its cache with it. */
export function connect(key: string, onRefused: (reason: string) => void): ApolloClient {
  onlineVar(true);
  const socket = createClient({
    url: socketUrl,
    connectionParams: authorization(key),
    // Outlive a move between pages, and any outage: graphql-ws then subscribes again by itself.
    lazyCloseTimeout: 60_000,
    retryAttempts: Number.POSITIVE_INFINITY,
    shouldRetry: () => true,
    retryWait: (tries) => {
      onlineVar(false);
      return new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** tries, 3000) * (1 + Math.random() / 2)));
    },
    on: { connected: () => onlineVar(true) },
  });

  const refusals = new ErrorLink(({ error }) => {
    const { code, message } = readError(error);
    if (code === "UNAUTHENTICATED") {
      void socket.dispose();
      onRefused(message);
    }
  });
  const transport = ApolloLink.split(
    ({ operationType }) => operationType === "subscription",
    new GraphQLWsLink(socket),
    new HttpLink({ uri: "/graphql", headers: authorization(key) }),
  );

  return new ApolloClient({
    link: ApolloLink.from([refusals, transport]),
    cache: new InMemoryCache({
      typePolicies: {
        // `from` moves on every minute, and the newer series replaces the older.
        ModelDeployment: { fields: { usage: { keyArgs: ["stepSeconds"] } } },
      },
    }),
    // A refetch that joined a request under way could miss the change that prompted it.
    queryDeduplication: false,
    defaultOptions: { watchQuery: { fetchPolicy: "cache-and-network", nextFetchPolicy: "cache-first" } },
  });
}
