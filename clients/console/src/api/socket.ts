import { type Client, type ClientOptions, createClient } from "graphql-ws";
import { socketUrl } from "./session";

/** Returns a socket that outlives a move between pages, and any outage: it then subscribes again by itself. */
export function openSocket(
  connectionParams: ClientOptions["connectionParams"],
  setOnline: (online: boolean) => void,
): Client {
  return createClient({
    url: socketUrl,
    connectionParams,
    lazyCloseTimeout: 60_000,
    retryAttempts: Number.POSITIVE_INFINITY,
    // 4403 is the answer to a key that is refused.
    shouldRetry: (event) => !(event instanceof CloseEvent && event.code === 4403),
    retryWait: (tries) => {
      setOnline(false);
      return new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** tries, 3000) * (1 + Math.random() / 2)));
    },
    on: { connected: () => setOnline(true) },
  });
}
