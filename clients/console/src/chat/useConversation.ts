import { useEffect, useState } from "react";
import { type Answer, chat, type Message, noAnswer } from "../api/chat";
import { readError } from "../api/errors";
import { useKept } from "../api/kept";
import { useViewer } from "../api/viewer";

/** A model to ask, perhaps at one revision. */
export interface Side {
  label: string;
  model: string;
  revision?: string;
}

export interface Reply extends Answer {
  side: Side;
  /** Seconds from the question to the first token, and to the latest. */
  first?: number;
  latest?: number;
  complete?: boolean;
  error?: string;
}

export interface Turn {
  id: number;
  question: string;
  replies: Reply[];
}

export interface Settings {
  sides: Side[];
  system?: string;
  /** Further fields of the request. */
  sampling: object;
}

/** Each side has its own earlier answers. A side that is new takes those of the first. */
function messagesFor({ label }: Side, turns: Turn[], question: string, system?: string): Message[] {
  const earlier = turns.flatMap(({ question, replies }): Message[] => {
    const content = (replies.find(({ side }) => side.label === label) ?? replies[0])?.text;
    return content
      ? [
          { role: "user", content: question },
          { role: "assistant", content },
        ]
      : [];
  });
  return [
    ...(system ? [{ role: "system" as const, content: system }] : []),
    ...earlier,
    { role: "user", content: question },
  ];
}

export function useConversation(name: string) {
  const { key } = useViewer();
  const [turns, setTurns] = useKept<Turn[]>(`turns of ${name}`, []);
  const [running, setRunning] = useState<AbortController>();
  useEffect(() => () => running?.abort(), [running]);

  /** Asks after some earlier turns, which are all of them unless the last is being tried again. */
  async function ask(question: string, { sides, system, sampling }: Settings, earlier = turns) {
    const [controller, id] = [new AbortController(), performance.now()];
    const replies = sides.map((side): Reply => ({ ...noAnswer, side }));
    const show = () => setTurns([...earlier, { id, question, replies: replies.map((reply) => ({ ...reply })) }]);
    show();
    setRunning(controller);
    await Promise.all(
      replies.map(async (reply) => {
        const request = {
          ...sampling,
          model: reply.side.model,
          messages: messagesFor(reply.side, earlier, question, system),
        };
        try {
          for await (const answer of chat(key, request, reply.side.revision, controller.signal)) {
            const latest = (performance.now() - id) / 1000;
            Object.assign(reply, answer, { first: reply.first ?? latest, latest });
            show();
          }
          reply.complete = true;
        } catch (error) {
          if (!controller.signal.aborted) reply.error = readError(error).message;
        }
        show();
      }),
    );
    setRunning(undefined);
  }
  return { turns, running, ask, clear: () => setTurns([]) };
}
