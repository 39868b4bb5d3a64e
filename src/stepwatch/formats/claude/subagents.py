"""Which subagent a record of a Claude Code session belongs to, and which call spawned it."""

from stepwatch.formats.claude.files import RecordFile
from stepwatch.formats.claude.records import Content, Record
from stepwatch.formats.claude.turns import plain_text
from stepwatch.formats.untyped import string


class Subagents:
    """Links each subagent to the call that spawned it.

    That call's result names its agent, but mostly only after the agent's last step. Until then,
    the prompt that the agent was given tells which call it came from.
    """

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._unclaimed: dict[str, tuple[object, object]] = {}
        """The prompt and the description of each spawning call whose agent is not known."""
        self._prompts: dict[str, str] = {}
        self._chains: dict[str, str] = {}

    def inline(self, record: Record) -> str:
        """Gives a record's subagent where old versions mix them into the main file, as chains."""
        chain = self._chains.get(string(record.parent_uuid))
        agent = string(record.agent_id, chain, record.parent_uuid, record.uuid, "subagent")
        if record.uuid:
            self._chains[record.uuid] = agent
        return agent

    def spawned(self, call: str, arguments: dict[str, object]) -> None:
        self._unclaimed[call] = arguments.get("prompt"), arguments.get("description")

    def link(self, call: str, agent: str | None) -> None:
        self._unclaimed.pop(call, None)
        if agent:
            self._parents[agent] = call

    def prompted(self, agent: str, content: Content) -> None:
        self._prompts.setdefault(agent, plain_text(content))

    def is_internal(self, agent: str) -> bool:
        """Whether Claude Code started an agent for itself, so that the user never sees it."""
        return self._prompts.get(agent) == "Warmup" or agent.startswith(
            ("acompact-", "aprompt_suggestion-")
        )

    def parent(self, agent: str, source: RecordFile) -> str | None:
        if agent not in self._parents:
            meta = source.meta() if source.agent == agent else {}
            call = meta.get("toolUseId")
            if not isinstance(call, str) or not call.isascii():
                call = self._only_match(self._prompts.get(agent), meta.get("description"))
            if call:
                self.link(call, agent)
        return self._parents.get(agent)

    def _only_match(self, prompt: str | None, description: object) -> str | None:
        asked = self._unclaimed.items()
        by_prompt = {call for call, (text, _) in asked if prompt and text == prompt}
        by_description = {call for call, (_, text) in asked if description and text == description}
        for calls in (by_prompt & by_description, by_prompt, by_description):
            if len(calls) == 1:
                return calls.pop()
        return None
