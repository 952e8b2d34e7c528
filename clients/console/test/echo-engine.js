// @ts-check
// An engine that logs the last message and answers with it, so that a test chooses what both say.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

createServer(async (request, response) => {
  if (request.method !== "POST") return response.end();
  const { messages } = /** @type {{ messages: { content: string }[] }} */ (await json(request));
  const content = messages.at(-1)?.content;
  console.log(content);
  response.setHeader("Content-Type", "text/event-stream");
  response.write(`data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`);
  response.end(content === "break off" ? "" : "data: [DONE]\n\n");
}).listen(Number(process.env.PORT), "127.0.0.1");
