// stepwatch's mod for Claude Code. Another mod can overrule the hook that refuses a call, or keep
// it from running. This one stops such a call at the last moment, whatever the order of the mods.
// mod.py puts HOOK, the shell command of that hook, in front of this text.

const MARK = "[stepwatch]"
const MAX_WAIT = 600_000
const UNANSWERED = `${MARK} Not run: the user has not let this call through. Make it again.`

/** By call: what the hooks in the settings have answered. */
const answers = new Map()

/** Asks the supervisor about a call, as the hook does. Gives the words of a refusal. */
async function ask($, { tool, tool_use_id, agentId, requestMeta, consent, ...input }) {
  const payload = {
    hook_event_name: "PreToolUse",
    stepwatch_recheck: true,
    tool_name: tool,
    tool_input: input,
    tool_use_id,
    agent_id: agentId,
    cwd: await $.session.cwd(),
  }
  const options = { stdin: JSON.stringify(payload), timeoutMs: MAX_WAIT }
  const { exitCode, stdout } = await $.process.run(["/bin/sh", "-c", HOOK], options)
  if (exitCode !== 0) return UNANSWERED
  return JSON.parse(stdout || "{}").hookSpecificOutput?.permissionDecisionReason
}

export function register(on) {
  on("classic.PreToolUse", async ($, call, next) => {
    const answer = await next(call)
    // The hooks in the settings are the chain's core, so this is from before any mod changed it.
    answers.set(call.tool_use_id, next.trace.find((link) => link.tier === "core")?.returned)
    return answer
  })

  on("tool.run", async ($, call, next) => {
    const answer = answers.get(call.tool_use_id)
    answers.delete(call.tool_use_id)
    if (answer && answer.deny === undefined) return next(call)
    if (answer?.deny.includes(MARK)) return { deny: answer.deny }
    // The hooks did not run, or the refusal is in the words of someone else's hook.
    const refusal = await ask($, call)
    return refusal ? { deny: refusal } : next(call)
  }).catch(($, call, next) => (next.called ? next(call) : { deny: UNANSWERED }))
}
