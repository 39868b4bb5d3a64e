// opencode has no hook for the end of a reply. The AI SDK, which it calls models through, has one
// for telemetry, and waits for it: opencode cannot go on, or go idle, until it returns.

/** Calls `ended(sessionID, reply)` after each reply and its calls. Gives a function that stops it. */
export function onReplyEnd(ended) {
  const working = new WeakSet()
  const integration = {
    onStart({ metadata, tools }) {
      // A request for a title or a summary offers no tools.
      if (metadata?.sessionId && Object.keys(tools ?? {}).length) working.add(metadata)
    },
    async onStepFinish(reply) {
      if (working.has(reply.metadata)) await ended(reply.metadata.sessionId, reply)
    },
  }
  const all = (globalThis.AI_SDK_TELEMETRY_INTEGRATIONS ??= [])
  all.push(integration)
  return () => all.includes(integration) && all.splice(all.indexOf(integration), 1)
}
