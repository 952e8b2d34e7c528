import "graphiql/setup-workers/vite";
import "graphiql/style.css";
import "./styles/playground.css";
import { createTransport } from "@graphiql/toolkit";
import { GraphiQL } from "graphiql";
import { createRoot } from "react-dom/client";
import examples from "../../../internal/server/examples.graphql?raw";
import { authorization, followSignOut, restoreKey, root } from "./api/session";
import { openSocket } from "./api/socket";

followSignOut();
const key = restoreKey();
const headers = key ? authorization(key) : undefined;
// A socket has no headers, so it sends those of the Headers editor as its first message.
let typedHeaders: object = {};
function onEditHeaders(text: string) {
  try {
    typedHeaders = JSON.parse(text);
  } catch {
    typedHeaders = {};
  }
}

function setOnline(online: boolean) {
  (document.getElementById("offline") as HTMLElement).textContent = online
    ? ""
    : "The server cannot be reached. Reconnecting…";
}

const transport = createTransport({
  url: `${root}/graphql`,
  headers,
  supportedMethods: ["POST"],
  enableIncrementalDelivery: false,
  subscriptionClient: openSocket(() => ({ ...headers, ...typedHeaders }), setOnline),
});

// Queries, headers and history may all have keys or secrets in them, so they last only as long as the page.
const items = new Map<string, string>();
const storage = {
  getItem: (name: string) => items.get(name) ?? null,
  setItem: (name: string, value: string) => void items.set(name, value),
  removeItem: (name: string) => void items.delete(name),
  clear: () => items.clear(),
  get length() {
    return items.size;
  },
};

createRoot(document.getElementById("root") as HTMLElement).render(
  <GraphiQL
    transport={transport}
    storage={storage}
    defaultQuery={examples}
    onEditHeaders={onEditHeaders}
    showPersistHeadersSettings={false}
  />,
);
