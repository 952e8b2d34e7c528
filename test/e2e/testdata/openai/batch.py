"""Runs a batch with the official client, and prints what it got. OPENAI_* variables point it at a server."""

import json
import time

import openai

client = openai.OpenAI(max_retries=0)
body = {"model": "tiny", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 4, "ignore_eos": True}
lines = [{"custom_id": str(i), "method": "POST", "url": "/v1/chat/completions", "body": body} for i in range(3)]
file = client.files.create(
    file=("requests.jsonl", "\n".join(map(json.dumps, lines)).encode()),
    purpose="batch",
    expires_after={"anchor": "created_at", "seconds": 3600},
)
batch = client.batches.create(
    input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h", metadata={"for": "a test"}
)
while batch.status in ("validating", "in_progress"):
    time.sleep(0.1)
    batch = client.batches.retrieve(batch.id)
# The client does not check what it gets, but its types can.
type(batch).model_validate(batch.to_dict())
type(file).model_validate(file.to_dict())
results = [json.loads(line) for line in client.files.content(batch.output_file_id).text.splitlines()]
got = {
    "status": batch.status,
    "ids": [result["custom_id"] for result in results],
    "tokens": sum(result["response"]["body"]["usage"]["completion_tokens"] for result in results),
    "listed": batch in list(client.batches.list(limit=1)) and file in list(client.files.list(limit=1)),
    "deleted": client.files.delete(file.id).deleted,
}
print(json.dumps(got))
