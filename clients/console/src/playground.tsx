import "graphiql/setup-workers/vite";
import "graphiql/style.css";
import "./styles/playground.css";
import { createTransport } from "@graphiql/toolkit";
import { GraphiQL } from "graphiql";
import { createClient } from "graphql-ws";
import { createRoot } from "react-dom/client";
import examples from "../../../internal/server/examples.graphql?raw";
import { authorization, restoreKey, socketUrl } from "./api/session";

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

const transport = createTransport({
  url: "/graphql",
  headers,
  supportedMethods: ["POST"],
  enableIncrementalDelivery: false,
  subscriptionClient: createClient({ url: socketUrl, connectionParams: () => ({ ...headers, ...typedHeaders }) }),
});

createRoot(document.getElementById("root") as HTMLElement).render(
  <GraphiQL
    transport={transport}
    defaultQuery={examples}
    onEditHeaders={onEditHeaders}
    showPersistHeadersSettings={false}
  />,
);
