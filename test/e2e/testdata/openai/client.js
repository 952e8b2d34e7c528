// Uses the official client as its README does, and prints what it got. OPENAI_* variables point it at a server.
import OpenAI from "openai";

const client = new OpenAI({ maxRetries: 0 });
const models = (await client.models.list()).data.map((model) => model.id);
const request = { model: models[0], messages: [{ role: "user", content: "Hello" }], max_tokens: 8, temperature: 0 };
const chat = await client.chat.completions.create(request);
let streamed = "";
for await (const chunk of await client.chat.completions.create({ ...request, stream: true })) {
  streamed += chunk.choices[0].delta.content ?? ""; // fails on an event without choices
}
const refusal = await client.chat.completions.create({ ...request, model: "missing" }).catch((error) => error.code);
console.log(JSON.stringify({ models, chat: chat.choices[0].message.content, streamed, refusal }));
