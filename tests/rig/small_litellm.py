"""What mini-swe-agent uses of litellm, whose import is four fifths of that agent's start.

The rig links this file into the agent's packages under that name.
"""

import json
import os
from types import SimpleNamespace
from urllib.request import Request, urlopen


class _NeverRaised(Exception):
    """The scripted model refuses nothing."""


class _Document(dict):
    """A JSON object whose keys are attributes too, as in litellm's replies."""

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)

    def model_dump(self, **options):
        return json.loads(json.dumps(self))


exceptions = SimpleNamespace(
    AuthenticationError=_NeverRaised,
    ContextWindowExceededError=_NeverRaised,
    NotFoundError=_NeverRaised,
    PermissionDeniedError=_NeverRaised,
    UnsupportedParamsError=_NeverRaised,
)
cost_calculator = SimpleNamespace(completion_cost=lambda response, model: 0.0)


def completion(model, messages, tools=None, **options):
    body = {"model": model.removeprefix("openai/"), "messages": messages, "tools": tools}
    url = f"{os.environ['OPENAI_API_BASE']}/chat/completions"
    with urlopen(Request(url, json.dumps(body).encode())) as reply:
        return json.load(reply, object_hook=_Document)
