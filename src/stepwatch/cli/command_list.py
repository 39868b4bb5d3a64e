"""Each command, with the line that `stepwatch --help` gives it.

These stand apart from the commands' files, so that only the command that runs is imported.
"""

COMMANDS = {
    "demo": "watch a scripted agent break a scratch project and claim success",
    "run": "start an agent under supervision",
    "watch": "follow an agent that was started elsewhere",
    "replay": "play a recording",
    "log": "list a run's steps",
    "status": "say what the agent is doing",
    "diff": "show what changed",
    "pause": "hold the agent at the next step boundary",
    "step": "let exactly one call through",
    "resume": "hand control back to the agent",
    "deny": "refuse the pending call",
    "stop": "end the run",
    "tag": "mark a step with a failure class, or with your own words",
    "checkpoint": "save the files as they are, under a name",
    "rollback": "take the files and the agent's conversation back to a point",
    "undo": "reverse the last rollback",
    "verify": "run the project's checks on a clean copy",
    "bisect": "find the step that broke the checks",
    "audit": "plant defects in the changed files, and see if the checks notice",
    "accept": "take the changed tests, their set-up and stepwatch.toml into the contract",
    "init": "choose a profile, and write it to stepwatch.toml with the detected checks",
    "export": "write a run as one bundle, or as ATIF",
    "report": "write up a run, as Markdown or as one HTML page",
    "stats": "true success rates, where runs break, and a budget from history",
    "compare": "say what changed between two runs, or two labels",
    "trial": "run one task several times, each in a copy of its own",
    "doctor": "report which agents are installed, and what works on this machine",
    "gc": "remove old runs, to keep the store within its size and age limits",
    "hooks": "let `watch` control an agent, or undo that",
    "completions": "print a completion script for your shell",
}
