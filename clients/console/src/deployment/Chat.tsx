import { type SubmitEvent, useEffect, useState } from "react";
import { chat, type Message } from "../api/chat";
import { readError } from "../api/errors";
import { useViewer } from "../api/viewer";
import { Feed } from "../ui/Feed";
import { duration, sentence } from "../ui/format";
import type { DeploymentProps } from "./state";

interface Turn {
  id: number;
  question: string;
  reasoning: string;
  answer: string;
  firstTokenSeconds?: number;
  error?: string;
}

export function Chat({ deployment }: DeploymentProps) {
  const { key } = useViewer();
  const [turns, setTurns] = useState<Turn[]>([]);
  const [question, setQuestion] = useState("");
  const [running, setRunning] = useState<AbortController>();
  useEffect(() => () => running?.abort(), [running]);

  async function send(event: SubmitEvent) {
    event.preventDefault();
    if (running || !question.trim()) return;
    const messages: Message[] = turns
      .filter(({ answer }) => answer)
      .flatMap((turn): Message[] => [
        { role: "user", content: turn.question },
        { role: "assistant", content: turn.answer },
      ])
      .concat({ role: "user", content: question });

    const [controller, started] = [new AbortController(), performance.now()];
    let turn: Turn = { id: started, question, reasoning: "", answer: "" };
    const show = (change: Partial<Turn>) => {
      turn = { ...turn, ...change };
      setTurns([...turns, turn]);
    };
    show({});
    setQuestion("");
    setRunning(controller);
    try {
      for await (const { content, reasoning } of chat(key, deployment.id, messages, controller.signal)) {
        const firstTokenSeconds = turn.firstTokenSeconds ?? (performance.now() - started) / 1000;
        show({ answer: turn.answer + content, reasoning: turn.reasoning + reasoning, firstTokenSeconds });
      }
    } catch (error) {
      if (!controller.signal.aborted) show({ error: sentence(readError(error).message) });
    }
    setRunning(undefined);
  }

  return (
    <section className="card chat">
      <Feed label="Conversation" className="conversation">
        {turns.length === 0 && (
          <p className="empty muted">
            Ask {deployment.name} something. Its answer streams through the gateway, as any client's does.
          </p>
        )}
        {turns.map((turn) => (
          <article key={turn.id}>
            <p className="question">{turn.question}</p>
            {turn.reasoning && <p className="reasoning muted">{turn.reasoning}</p>}
            {turn.answer && <p className="answer">{turn.answer}</p>}
            {turn.error && <p className="notice bad">{turn.error}</p>}
            <small className="muted">
              {turn.firstTokenSeconds === undefined
                ? running && turn === turns.at(-1) && "Waiting for the first token…"
                : `First token after ${duration(turn.firstTokenSeconds)}`}
            </small>
          </article>
        ))}
      </Feed>
      <form onSubmit={send}>
        <textarea
          aria-label="Message"
          placeholder="Message"
          rows={1}
          value={question}
          onChange={(event) => setQuestion(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <button type="submit" className="primary" aria-disabled={Boolean(running)}>
          Send
        </button>
        <button type="button" onClick={() => (running ? running.abort() : setTurns([]))}>
          {running ? "Interrupt" : "Clear"}
        </button>
      </form>
    </section>
  );
}
