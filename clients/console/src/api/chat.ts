import { rest } from "./rest";

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

/** An answer, so far. */
export interface Answer {
  text: string;
  reasoning: string;
  calls: { name: string; arguments: string }[];
  /** The engine's count once it has given one, and until then that of the pieces. */
  tokens: number;
}

export const noAnswer: Answer = { text: "", reasoning: "", calls: [], tokens: 0 };

interface Delta {
  content?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  tool_calls?: { index?: number; function?: { name?: string; arguments?: string } }[] | null;
}

interface Chunk {
  error?: { message?: string };
  choices?: { delta?: Delta }[];
  usage?: { completion_tokens?: number } | null;
}

function extend(answer: Answer, { choices, usage }: Chunk): Answer {
  const delta = choices?.[0]?.delta ?? {};
  const [text, reasoning] = [delta.content ?? "", delta.reasoning_content ?? delta.reasoning ?? ""];
  const calls = [...answer.calls];
  for (const { index = 0, function: part } of delta.tool_calls ?? []) {
    const at = Math.min(index, calls.length);
    calls[at] = {
      name: part?.name || (calls[at]?.name ?? ""),
      arguments: (calls[at]?.arguments ?? "") + (part?.arguments ?? ""),
    };
  }
  const tokens = usage?.completion_tokens ?? answer.tokens + (text || reasoning || delta.tool_calls?.length ? 1 : 0);
  return { text: answer.text + text, reasoning: answer.reasoning + reasoning, calls, tokens };
}

const brokeOff = new Error("the answer broke off before its end, as its replica or the connection failed");

/** Yields an answer each time that it grows. It throws if the answer breaks off. */
export async function* chat(
  key: string,
  request: { model: string; messages: Message[] },
  revision: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<Answer> {
  const { body } = await rest(key, "chat/completions", {
    json: { ...request, stream: true, stream_options: { include_usage: true } },
    headers: revision ? { "X-Infergate-Revision": revision } : {},
    signal,
  });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let [answer, unfinished, complete] = [noAnswer, "", false];
  for (;;) {
    // A stream that is cut fails as a fetch does when nothing answers, which would name the wrong cause.
    const read = await reader?.read().catch(() => undefined);
    if (!read || read.done) break;
    const lines = (unfinished + read.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const data of lines.filter((line) => line.startsWith("data:")).map((line) => line.slice(5).trim())) {
      complete ||= data === "[DONE]";
      if (complete) continue;
      const chunk: Chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message ?? "the model failed");
      answer = extend(answer, chunk);
      if (answer.tokens > 0) yield answer;
    }
  }
  if (!complete) throw brokeOff;
}
