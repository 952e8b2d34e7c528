// Runs a batch with the official client, and prints what it got. OPENAI_* variables point it at a server.
import { setTimeout } from "node:timers/promises";
import OpenAI, { toFile } from "openai";

const client = new OpenAI({ maxRetries: 0 });
const body = { model: "tiny", messages: [{ role: "user", content: "Hello" }], max_tokens: 4, ignore_eos: true };
const lines = ["0", "1", "2"].map((id) =>
  JSON.stringify({ custom_id: id, method: "POST", url: "/v1/chat/completions", body }),
);
const file = await client.files.create({
  file: await toFile(Buffer.from(lines.join("\n")), "requests.jsonl"),
  purpose: "batch",
});
let batch = await client.batches.create({
  input_file_id: file.id,
  endpoint: "/v1/chat/completions",
  completion_window: "24h",
});
while (["validating", "in_progress"].includes(batch.status)) {
  await setTimeout(100);
  batch = await client.batches.retrieve(batch.id);
}
const text = await (await client.files.content(batch.output_file_id)).text();
const results = text
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
let listed = false;
for await (const other of client.batches.list({ limit: 1 })) {
  listed ||= other.id === batch.id;
}
const ids = results.map((result) => result.custom_id);
const { deleted } = await client.files.delete(file.id);
console.log(JSON.stringify({ status: batch.status, ids, tokens: batch.usage.output_tokens, listed, deleted }));
