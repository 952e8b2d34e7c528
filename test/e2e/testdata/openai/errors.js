// Prints what Anthropic's and OpenAI's own clients raise, with their default retries. Usage: KEY=... errors.js URL
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

let sent = 0;
const counting = (...request) => {
  sent++;
  return fetch(...request);
};
const anthropic = new Anthropic({ baseURL: process.argv[2], apiKey: process.env.KEY, fetch: counting });
const openai = new OpenAI({ baseURL: `${process.argv[2]}/v1`, apiKey: process.env.KEY, fetch: counting });
const request = (model) => ({ model, max_tokens: 16, messages: [{ role: "user", content: "Hello" }] });

const calls = {
  missing: () => anthropic.messages.create(request("missing")),
  stopped: () => anthropic.messages.create(request("stopped")),
  broken: () => anthropic.messages.stream(request("broken")).finalText(),
  openai: () => openai.chat.completions.create(request("stopped")),
};
const raised = {};
for (const [name, call] of Object.entries(calls)) {
  sent = 0;
  await call().catch((error) => {
    raised[name] = { message: error.message, id: error.requestID, sent };
  });
}
console.log(JSON.stringify(raised));
