import { authorization } from "./session";

export interface Message {
  role: "user" | "assistant";
  content: string;
}

interface Chunk {
  error?: { message?: string };
  choices?: { delta?: { content?: string | null; reasoning_content?: string | null; reasoning?: string | null } }[];
}

/** Yields an answer piece by piece, from the gateway's OpenAI route. It throws if the answer breaks off. */
export async function* chat(
  key: string,
  model: string,
  messages: Message[],
  signal: AbortSignal,
): AsyncGenerator<{ content: string; reasoning: string }> {
  const response = await fetch("/v1/chat/completions", {
    method: "POST",
    headers: { ...authorization(key), "Content-Type": "application/json" },
    body: JSON.stringify({ model, messages, stream: true }),
    signal,
  });
  if (!response.ok || !response.body) {
    const body: Chunk = await response.json().catch(() => ({}));
    throw new Error(body.error?.message ?? `the model answered with the status ${response.status}`);
  }

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let complete = false;
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (unfinished + read.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const data of lines.filter((line) => line.startsWith("data:")).map((line) => line.slice(5).trim())) {
      complete ||= data === "[DONE]";
      if (complete) continue;
      const { error, choices }: Chunk = JSON.parse(data);
      if (error) throw new Error(error.message ?? "the model failed");
      const delta = choices?.[0]?.delta;
      const piece = { content: delta?.content ?? "", reasoning: delta?.reasoning_content ?? delta?.reasoning ?? "" };
      if (piece.content || piece.reasoning) yield piece;
    }
  }
  if (!complete) throw new Error("the answer broke off before its end");
}
