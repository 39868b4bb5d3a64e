"""The chat completions API, which several agents speak."""

import json
from collections.abc import Mapping, Sequence
from secrets import token_hex
from typing import Any

from tests.rig.agent import KEY, Json, Request, Response


def litellm_variables(url: str) -> dict[str, str]:
    """Without the first, it would fetch a price list."""
    return {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "OPENAI_API_BASE": f"{url}/v1",
        "OPENAI_API_KEY": KEY,
    }


def completion(
    request: Request, text: str, calls: Sequence[tuple[str, Mapping[str, Any]]] = ()
) -> Response | None:
    """`calls` are tools' names with their arguments."""
    if not request.path.endswith("/chat/completions"):
        return None
    message: Json = {"role": "assistant", "content": text}
    for index, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": index, "id": f"call_{token_hex(12)}", "type": "function"}
        message.setdefault("tool_calls", []).append(call | {"function": function})
    read, written = min(len(json.dumps(request.body)) // 4, 20_000), len(json.dumps(message)) // 4
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}

    head = {"id": f"chatcmpl-{token_hex(12)}", "created": 1, "model": request.body.get("model")}

    def document(kind: str, choice: Json, **more: object) -> Json:
        return head | {"object": kind, "choices": [choice], **more}

    if not request.body.get("stream"):
        whole = document("chat.completion", ending | {"message": message}, usage=usage)
        return Response.document(whole)
    chunks = (
        document("chat.completion.chunk", {"index": 0, "delta": message}),
        document("chat.completion.chunk", ending | {"delta": {}}, usage=usage),
    )
    return Response.stream(chunks, end="data: [DONE]\n\n")
