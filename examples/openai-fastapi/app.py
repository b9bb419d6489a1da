"""A help desk that answers questions through the OpenAI SDK. It knows nothing of Tipover."""

import os
from collections.abc import AsyncIterator

from fastapi import FastAPI, HTTPException
from fastapi.responses import StreamingResponse
from openai import DEFAULT_MAX_RETRIES, APIError, AsyncOpenAI
from openai.types.chat import ChatCompletionUserMessageParam

MODEL = "help-desk"
STOCK_ANSWER = os.environ.get("STOCK_ANSWER")

app = FastAPI()
# The SDK reads OPENAI_BASE_URL and OPENAI_API_KEY by itself.
chat = AsyncOpenAI(
    timeout=1.0, max_retries=int(os.environ.get("MAX_RETRIES", DEFAULT_MAX_RETRIES))
).chat.completions


def conversation(question: str) -> list[ChatCompletionUserMessageParam]:
    return [{"role": "user", "content": question}]


def stock_answer(error: APIError) -> str:
    if STOCK_ANSWER is None:
        raise HTTPException(502, "the model is not answering") from error
    return STOCK_ANSWER


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.get("/ask")
async def ask(question: str = "Where is my order?") -> dict[str, str | None]:
    try:
        completion = await chat.create(model=MODEL, messages=conversation(question))
    except APIError as error:
        return {"from": "stock", "answer": stock_answer(error)}
    return {"from": "model", "answer": completion.choices[0].message.content}


@app.get("/stream")
async def stream(question: str = "Where is my order?") -> StreamingResponse:
    try:
        chunks = await chat.create(model=MODEL, messages=conversation(question), stream=True)
    except APIError as error:
        return StreamingResponse(iter([stock_answer(error)]), media_type="text/plain")

    async def words() -> AsyncIterator[str]:
        async for chunk in chunks:
            yield chunk.choices[0].delta.content or ""

    return StreamingResponse(words(), media_type="text/plain")
