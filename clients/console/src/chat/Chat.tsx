import { type ChangeEvent, useRef } from "react";
import { useKept } from "../api/kept";
import { Code } from "../ui/Code";
import { Feed } from "../ui/Feed";
import { useParam } from "../ui/Filters";
import { Field, Form, useSubmit } from "../ui/Form";
import { duration } from "../ui/format";
import { Page } from "../ui/Page";
import type { Values } from "../ui/Values";
import { plain } from "../ui/wording";
import { Markdown } from "./Markdown";
import { type Reply, type Settings, type Side, useConversation } from "./useConversation";

export function ChatPage() {
  const model = useParam("model") ?? "";
  return (
    <Page title={`Chat with ${model}`}>
      <Chat key={model} model={model} name={model} />
    </Page>
  );
}

function readSettings(form: Values, model: string, name: string): Settings {
  const side = (name: string, model: string, revision?: string): Side => ({
    label: revision ? `${name}, revision ${revision}` : name,
    model,
    revision,
  });
  const [otherModel, otherRevision] = [form.text("otherModel"), form.text("otherRevision")];
  const sides = [side(name, model, form.text("revision"))];
  if (otherModel || otherRevision) sides.push(side(otherModel ?? name, otherModel ?? model, otherRevision));
  const sampling = {
    temperature: form.number("temperature"),
    top_p: form.number("top_p"),
    max_tokens: form.number("max_tokens"),
    tools: form.json("tools"),
  };
  return { sides, system: form.text("system"), sampling };
}

export function Chat({ model, name, asleep }: { model: string; name: string; asleep?: boolean }) {
  const { turns, running, ask, clear } = useConversation(model);
  const [typed, setTyped] = useKept<Record<string, string>>(`fields of ${model}`, {});
  const kept = (field: string) => ({
    name: field,
    value: typed[field] ?? "",
    onChange: ({ target }: ChangeEvent<{ value: string }>) => setTyped({ ...typed, [field]: target.value }),
  });
  const retry = useRef(false);
  const last = turns.at(-1);
  const { submit, failure } = useSubmit((form) => {
    const [again, settings] = [retry.current && last, readSettings(form, model, name)];
    if (running) return;
    if (again) return void ask(again.question, settings, turns.slice(0, -1));
    if (!typed.question?.trim()) return;
    void ask(typed.question, settings);
    setTyped({ ...typed, question: "" });
  });

  return (
    <Form
      className="card chat"
      failure={failure}
      onSubmit={(event) =>
        submit(event).finally(() => {
          retry.current = false;
        })
      }
    >
      <details>
        <summary>Settings, and a second model</summary>
        <div className="fields">
          <Field as="textarea" label="System prompt" {...kept("system")} />
          <Field label="Temperature" type="number" min={0} step="any" {...kept("temperature")} />
          <Field label="Top p" type="number" min={0} max={1} step="any" {...kept("top_p")} />
          <Field label="Most tokens" type="number" min={1} {...kept("max_tokens")} />
          <Field label="Revision" type="number" min={1} placeholder="As callers get" {...kept("revision")} />
          <Field label="Model to compare" placeholder="None" {...kept("otherModel")} />
          <Field label="Revision to compare" type="number" min={1} placeholder="None" {...kept("otherRevision")} />
          <Field as="textarea" label="Tools" hint="A list in JSON, as OpenAI's API takes it." {...kept("tools")} />
        </div>
      </details>
      <Feed label="Conversation" className="conversation">
        {turns.length === 0 && (
          <p className="empty muted">
            Ask {name} something. Its answer streams through the gateway, as any client's does.
          </p>
        )}
        {turns.map((turn) => (
          <article key={turn.id}>
            <p className="question">{turn.question}</p>
            <div className="sides">
              {turn.replies.map((reply, i) => (
                <ReplyView
                  key={i ? "second" : "first"}
                  reply={reply}
                  named={turn.replies.length > 1}
                  running={Boolean(running) && turn === last}
                  waking={Boolean(asleep) && i === 0}
                />
              ))}
            </div>
            {turn === last && !running && turn.replies.some(({ complete }) => !complete) && (
              <button
                type="button"
                onClick={({ currentTarget }) => {
                  retry.current = true;
                  currentTarget.form?.requestSubmit();
                }}
              >
                Ask again
              </button>
            )}
          </article>
        ))}
      </Feed>
      <div className="compose">
        <textarea
          aria-label="Message"
          placeholder="Message"
          rows={1}
          {...kept("question")}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <button type="submit" className="primary" aria-disabled={Boolean(running)}>
          Send
        </button>
        <button type="button" aria-disabled={!running} onClick={() => running?.abort()}>
          Interrupt
        </button>
        <button type="button" aria-disabled={Boolean(running)} onClick={() => running || clear()}>
          Clear
        </button>
      </div>
    </Form>
  );
}

function ReplyView({
  reply,
  named,
  running,
  waking,
}: {
  reply: Reply;
  named: boolean;
  running: boolean;
  waking: boolean;
}) {
  const { first, latest = 0, tokens, complete, error } = reply;
  const notes = [
    first === undefined &&
      running &&
      !error &&
      (waking ? "Waking the model, which may take minutes…" : "Waiting for the first token…"),
    first !== undefined && `First token after ${duration(first)}`,
    first !== undefined &&
      complete &&
      tokens > 1 &&
      latest > first &&
      `${((tokens - 1) / (latest - first)).toFixed(1)} tokens a second`,
    !running && !complete && !error && "Interrupted",
  ];
  return (
    <div>
      {named && <h3>{reply.side.label}</h3>}
      {reply.reasoning && <p className="reasoning muted">{reply.reasoning}</p>}
      {reply.text && <Markdown text={reply.text} />}
      {reply.calls.length > 0 && <Code>{reply.calls.map((call) => `${call.name}(${call.arguments})`).join("\n")}</Code>}
      {error && <p className="notice bad">{plain(error)}</p>}
      <small className="muted">{notes.filter(Boolean).join(" · ")}</small>
    </div>
  );
}
