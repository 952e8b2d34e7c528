"""Stream an answer through OpenAI's or Anthropic's own client, and print what the client made of it.

Usage: resume.py URL MODEL chat|completions|messages, with the key on standard input.
The first line has the replica that answers, and is printed at the fourth piece of text.
"""

import json
import sys

import anthropic
import openai

url, model, dialect = sys.argv[1:]
key = sys.stdin.read()
prompt = "Write a story about a lighthouse keeper."
messages = [{"role": "user", "content": prompt}]
pieces = []


def note(piece, response):
    if piece:
        pieces.append(piece)
        if len(pieces) == 4:
            print(response.headers["X-Infergate-Replica"], flush=True)


if dialect == "messages":
    client = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)
    with client.messages.stream(model=model, messages=messages, max_tokens=48, extra_body={"temperature": 0}) as stream:
        for text in stream.text_stream:
            note(text, stream.response)
        message = stream.get_final_message()
    usage = message.usage
    tokens = [usage.input_tokens + (usage.cache_read_input_tokens or 0), usage.output_tokens]
    print(
        json.dumps({"text": [block.text for block in message.content], "finish": message.stop_reason, "tokens": tokens})
    )
else:
    client = openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)
    request = {"model": model, "temperature": 0, "max_tokens": 48, "stream": True}
    request["stream_options"] = {"include_usage": True}
    if dialect == "chat":
        stream = client.chat.completions.create(messages=messages, **request)
    else:
        stream = client.completions.create(prompt="Once upon a time, a lighthouse keeper", **request)
    ids, roles, finishes = set(), 0, []
    for chunk in stream:
        ids.add(chunk.id)
        for choice in chunk.choices:
            note(choice.delta.content if dialect == "chat" else choice.text, stream.response)
            roles += dialect == "chat" and choice.delta.role is not None
            finishes += [choice.finish_reason] if choice.finish_reason else []
    tokens = [chunk.usage.prompt_tokens, chunk.usage.completion_tokens]
    print(json.dumps({"text": "".join(pieces), "finish": finishes, "tokens": tokens, "ids": len(ids), "roles": roles}))
