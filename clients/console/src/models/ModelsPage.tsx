import { useEffect, useState } from "react";
import { Link } from "wouter";
import { useMinute } from "../api/live";
import { rest } from "../api/rest";
import { root } from "../api/session";
import { useViewer } from "../api/viewer";
import { Choice } from "../ui/Choice";
import { Code } from "../ui/Code";
import { Search, useSearchText } from "../ui/Filters";
import { Page, Tabs } from "../ui/Page";
import { usePageOf } from "../ui/Pager";
import { Lead, List } from "../ui/Table";
import { Providers } from "./Providers";
import { VirtualModels } from "./VirtualModels";

export function ModelsPage({ tab }: { tab?: string }) {
  return (
    <Page title="Models">
      <Tabs
        label="Models"
        base="/models"
        current={tab}
        tabs={[
          ["", "To call", <Callable key="" />],
          ["virtual", "Virtual models", <VirtualModels key="" />],
          ["providers", "Providers", <Providers key="" />],
        ]}
      />
    </Page>
  );
}

/** Only the gateway knows all that a key may call, what is shared with it included. */
function useCallable(): { models?: { id: string }[]; error?: unknown } {
  const [{ key }, minute] = [useViewer(), useMinute()];
  const [state, setState] = useState<ReturnType<typeof useCallable>>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is read again each minute
  useEffect(() => {
    rest(key, "models")
      .then((response) => response.json())
      .then(
        ({ data }) => setState({ models: data }),
        (error) => setState((state) => ({ ...state, error })),
      );
  }, [key, minute]);
  return state;
}

function Callable() {
  const { models, error } = useCallable();
  const search = useSearchText()?.toLowerCase();
  return (
    <>
      <search className="filters">
        <Search placeholder="Search names" />
      </search>
      <List
        connection={usePageOf(models?.filter(({ id }) => id.toLowerCase().includes(search ?? "")))}
        error={error}
        noun="model"
        empty={search ? "No model matches." : "Your key may call no model yet."}
        columns={[
          [
            "Model",
            ({ id }) => (
              <Lead name={id}>
                <Snippets model={id} />
              </Lead>
            ),
          ],
          [
            "",
            ({ id }) => (
              <Link href={`/chat?${new URLSearchParams({ model: id })}`} className="button">
                Chat
              </Link>
            ),
          ],
        ]}
      />
    </>
  );
}

// JSON's quoted strings are Python's too.
const messages = '[{"role": "user", "content": "Hello"}]';
const snippets = {
  curl: (model: string) => `curl ${root}/v1/chat/completions \\
  -H "Authorization: Bearer $INFERGATE_API_KEY" -H "Content-Type: application/json" \\
  -d '{"model": ${model.replaceAll("'", "'\\''")}, "messages": ${messages}}'`,
  OpenAI: (model: string) => `import os
from openai import OpenAI

client = OpenAI(base_url="${root}/v1", api_key=os.environ["INFERGATE_API_KEY"])
print(client.chat.completions.create(model=${model}, messages=${messages}).choices[0].message.content)`,
  Anthropic: (model: string) => `import os
from anthropic import Anthropic

client = Anthropic(base_url="${root}", api_key=os.environ["INFERGATE_API_KEY"])
print(client.messages.create(model=${model}, max_tokens=200, messages=${messages}).content[0].text)`,
};

function Snippets({ model }: { model: string }) {
  const [client, setClient] = useState<keyof typeof snippets>("curl");
  return (
    <details>
      <summary className="muted">How to call it</summary>
      <Choice
        label="Client"
        options={Object.keys(snippets) as (keyof typeof snippets)[]}
        value={client}
        onChange={setClient}
      />
      <Code>{snippets[client](JSON.stringify(model))}</Code>
    </details>
  );
}
