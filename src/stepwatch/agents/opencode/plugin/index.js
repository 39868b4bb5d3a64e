// stepwatch's plugin for opencode. dialect.py reads what it sends, and config.py sets its options.

import { readFileSync, rmSync } from "node:fs"
import { ask } from "./link.js"
import { onReplyEnd } from "./replies.js"
import { Session } from "./session.js"

/** Events are not waited for, so each of these delays what comes after it. */
const IN_ORDER = ["after", "failed", "asking", "answered"]

class Host {
  sessions = new Map()
  parents = new Map()
  /** Of all calls so far. A provider may use one twice. */
  ids = new Set()
  /** The session that the user prompted last. Others may still be at work. */
  main
  reported = Promise.resolve()

  constructor({ client, directory }, options) {
    Object.assign(this, { client, directory, options, orphaned: options.orphaned })
  }

  session(id) {
    if (!this.sessions.has(id)) this.sessions.set(id, new Session(id, this))
    return this.sessions.get(id)
  }

  isAlone(session) {
    return [...this.sessions.values()].every((other) => other === session || !other.busy)
  }

  async top(id) {
    if (!this.parents.has(id)) {
      const found = await this.client.session.get({ path: { id } }).catch(() => undefined)
      this.parents.set(id, found?.data?.parentID)
    }
    return this.parents.get(id) ? this.top(this.parents.get(id)) : id
  }

  send(id, message, signal) {
    const answer = this.reported.then(async () => {
      const top = id && (await this.top(id))
      const session = this.options.installed ? top : (this.main ?? top)
      const subagent = id === session ? undefined : id
      if (subagent && ["prompt", "end", "failed"].includes(message.event)) return {}
      const { HOME, XDG_DATA_HOME, OPENCODE_DB } = process.env
      const origin = { session, subagent, cwd: this.directory, env: { HOME, XDG_DATA_HOME, OPENCODE_DB } }
      return ask(this.options, { ...message, ...origin }, signal)
    })
    if (IN_ORDER.includes(message.event)) this.reported = answer
    return answer
  }

  async prompted(message, parts) {
    const session = this.session(message.sessionID)
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
    const text = typed.map((part) => part.text).join("\n")
    if (session.telling.delete(text)) return
    const isUsers = parts.some((part) => !part.synthetic)
    if (isUsers && this.main !== session.id && (await this.top(session.id)) === session.id) {
      this.main = session.id
      await session.send("start")
    }
    session.inTurn = true
    const answer = await session.send("prompt", { text, id: message.id })
    if (answer?.text && parts.length) {
      const { id, messageID, sessionID } = parts.at(-1) // Parts are ordered by their ids.
      parts.push({ id: `${id}s`, messageID, sessionID, type: "text", text: answer.text, synthetic: true })
    }
  }

  hear({ type, properties: data }) {
    if (type === "message.updated") this.session(data.info.sessionID).noteMessage(data.info)
    else if (type === "message.part.updated") this.session(data.part.sessionID).notePart(data.part)
    else if (type === "session.status") this.session(data.sessionID).noteStatus(data.status.type)
    else if (type === "permission.asked" || type === "question.asked") {
      this.session(data.sessionID).asked(data)
    } else if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
      this.session(data.sessionID).answered(data.requestID)
    }
  }
}

/** The prompt that a copy of a session is to begin with. Only the first plugin to start gets it. */
function takeOpening(file) {
  try {
    const opening = JSON.parse(readFileSync(file, "utf8"))
    rmSync(file)
    return opening
  } catch {
    return undefined
  }
}

export const stepwatch = async (context, options) => {
  for (const name of options?.unset ?? []) delete process.env[name] // They were for its start.
  if (!options?.socket || (options.installed && process.env.STEPWATCH_RUN)) return {}
  const host = new Host(context, options)
  const stop = onReplyEnd((id, reply) => host.sessions.get(id)?.replyEnded(reply))
  let opening = takeOpening(options.opening)
  if (opening?.body) {
    const { session: id, body, text } = opening
    context.client.session.promptAsync({ path: { id }, body: { ...body, parts: [{ type: "text", text }] } })
  }
  if (!options.installed) await host.send(undefined, { event: "start" })
  return {
    event: async ({ event }) => host.hear(event),
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (opening?.session === sessionID) {
        // `opencode run` puts an argument that has spaces in quotes.
        const typed = parts.find((part) => part.type === "text" && !part.synthetic)
        if (typed) typed.text = opening.text
        opening = undefined
      }
      await host.prompted(message, parts)
    },
    "tool.execute.before": ({ sessionID, callID, tool }, { args }) =>
      host.session(sessionID).beforeCall(callID, tool, args),
    "tool.execute.after": ({ sessionID, callID }, result) =>
      host.session(sessionID).afterCall(callID, {
        // An MCP tool gives `content`, and a command's subagent that failed gives nothing.
        output: result?.output ?? result?.content?.map((item) => item.text ?? "").join("\n"),
        metadata: { exit: result?.metadata?.exit },
        error: result ? undefined : "Tool execution failed",
      }),
    "shell.env": async (_, { env }) => {
      if (!options.installed) Object.assign(env, commandVariables())
    },
    dispose: async () => {
      stop()
      await Promise.all([...host.sessions.values()].map((session) => session.settled))
      await host.reported
    },
  }
}

/** An opencode that a command starts gets the user's own config, without this plugin. */
function commandVariables() {
  return {
    OPENCODE_CONFIG_CONTENT: process.env.STEPWATCH_OPENCODE_CONFIG ?? "",
    STEPWATCH_OPENCODE_COMMAND: "1",
  }
}
