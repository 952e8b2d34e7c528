"""Uses the official client as its README does, and prints what it got. OPENAI_* variables point it at a server."""

import json

import openai
from openai.types.chat import ChatCompletionMessageParam


def main() -> None:
    client = openai.OpenAI(max_retries=0)
    messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": "Hello"}]
    models = [model.id for model in client.models.list()]
    chat = client.chat.completions.create(model=models[0], messages=messages, max_tokens=8, temperature=0)
    stream = client.chat.completions.create(
        model=models[0], messages=messages, max_tokens=8, temperature=0, stream=True
    )
    # As in the README, this fails on an event without choices.
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in stream)
    refusal = None
    try:
        client.chat.completions.create(model="missing", messages=messages)
    except openai.NotFoundError as error:
        refusal = error.code
    print(
        json.dumps(
            {"models": models, "chat": chat.choices[0].message.content, "streamed": streamed, "refusal": refusal}
        )
    )


if __name__ == "__main__":
    main()
