import { ApolloClient, ApolloLink, HttpLink, InMemoryCache, makeVar } from "@apollo/client";
import { ErrorLink } from "@apollo/client/link/error";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { Subject, tap } from "rxjs";
import { readError } from "./errors";
import { authorization, root } from "./session";
import { openSocket } from "./socket";

/** False from when the socket is lost until it is back. */
export const onlineVar = makeVar(true);

/** Tells live queries that this page has changed something. */
export const changesMade = new Subject<void>();

/** Returns a client for one key. Signing out drops it, and its cache with it. */
export function connect(key: string, onRefused: (reason: string) => void): ApolloClient {
  onlineVar(true);
  const socket = openSocket(authorization(key), onlineVar);

  const refusals = new ErrorLink(({ error, operation }) => {
    const { code, message } = readError(error);
    // A key that may not even read who it is, such as a CALLER's, is of no use here.
    if (code === "UNAUTHENTICATED" || (code === "FORBIDDEN" && operation.operationName === "Viewer")) {
      void socket.dispose();
      onRefused(message);
    }
  });
  const announcer = new ApolloLink((operation, forward) =>
    forward(operation).pipe(tap(() => operation.operationType === "mutation" && changesMade.next())),
  );
  const transport = ApolloLink.split(
    ({ operationType }) => operationType === "subscription",
    new GraphQLWsLink(socket),
    new HttpLink({ uri: `${root}/graphql`, headers: authorization(key) }),
  );

  return new ApolloClient({
    link: ApolloLink.from([refusals, announcer, transport]),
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
