"""Ask a model through OpenAI's and Anthropic's own clients, and print each answer by the way it was asked.

Usage: clients.py URL MODEL QUESTION, with the key on standard input
"""

import json
import sys

import anthropic
import openai

url, model, question = sys.argv[1:]
key = sys.stdin.read()
messages = [{"role": "user", "content": question}]
answers = {}

client = openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)
chat = {"model": model, "messages": messages, "temperature": 0, "max_tokens": 10}
answers["chat"] = client.chat.completions.create(**chat).choices[0].message.content
chunks = list(client.chat.completions.create(**chat, stream=True, stream_options={"include_usage": True}))
assert chunks[-1].usage.completion_tokens > 0
answers["chat stream"] = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)

response = {"model": model, "input": question, "temperature": 0, "max_output_tokens": 16}
answers["responses"] = client.responses.create(**response).output_text
with client.responses.stream(**response) as stream:
    answers["responses stream"] = stream.get_final_response().output_text

client = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)
message = {"model": model, "messages": messages, "max_tokens": 10, "extra_body": {"temperature": 0}}
answers["messages"] = client.messages.create(**message).content[0].text
with client.messages.stream(**message) as stream:
    answers["messages stream"] = stream.get_final_text()

print(json.dumps(answers))
