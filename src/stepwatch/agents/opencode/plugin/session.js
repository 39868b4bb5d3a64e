// One of opencode's sessions as the supervisor hears of it: its prompts, calls and turns.

import { randomUUID } from "node:crypto"

const GOES_ON = [undefined, "tool-calls", "unknown"]
const WITHDRAWN = "Tool execution aborted"

export class Session {
  /** The calls that have not ended, by opencode's id. */
  calls = new Map()
  /** The latest message of each side, and the last words of the model. */
  prompt
  reply
  words = ""
  busy = false
  inTurn = false
  /** What it waits for the user to answer, by id. */
  questions = new Map()
  /** Resolves once the supervisor knows that it went idle. */
  settled
  /** Takes back a turn's end that waits for its answer. */
  ending
  /** Our own messages, on their way into the session. */
  telling = new Set()

  constructor(id, host) {
    this.id = id
    this.host = host
  }

  send(event, details, signal) {
    return this.host.send(this.id, { event, ...details }, signal)
  }

  async beforeCall(id, tool, args) {
    // A script's own calls ("ID/1") belong to its step, which would never end if they were held.
    if (this.calls.has(id.replace(/\/\d+$/, "")) && !this.calls.has(id)) return
    const call = { id, tool, args, nonce: randomUUID(), again: this.host.ids.has(id) }
    this.host.ids.add(id)
    const waiting = new AbortController()
    this.calls.set(id, { call, waiting })
    const answer = (await this.send("before", { call }, waiting.signal)) ?? this.host.orphaned
    if (answer.text && !answer.refuse) await this.tell(answer.text)
    // After Escape opencode has given the call up, and would still run it if this returned.
    if (waiting.signal.aborted) throw new Error(WITHDRAWN)
    if (!answer.refuse) {
      this.calls.get(id).started = true
      return
    }
    this.calls.delete(id)
    if (answer.halt) setTimeout(() => this.host.client.session.abort({ path: { id: this.id } }))
    throw new Error(answer.text)
  }

  async afterCall(id, result) {
    const open = this.calls.get(id)
    if (!open) return
    this.calls.delete(id)
    open.waiting.abort()
    if (open.started) await this.send("after", { call: open.call, ...result })
  }

  async replyEnded({ content, finishReason, text, toolCalls }) {
    for (const { type, toolCallId, error } of content) {
      if (type === "tool-error") await this.afterCall(toolCallId, { error: `${error?.message ?? error}` })
    }
    if (toolCalls.some((call) => !call.providerExecuted)) {
      const answer = await this.send("batch")
      if (answer?.text) await this.tell(answer.text)
    } else if (![...GOES_ON, "error"].includes(finishReason) && this.reply?.parentID === this.prompt?.id) {
      await this.endTurn(text, { wake: false })
    }
  }

  async endTurn(text, { wake }) {
    if (!this.inTurn) return
    const ending = (this.ending = new AbortController())
    this.inTurn = false
    const answer = await this.send("end", { text, alone: this.host.isAlone(this) }, ending.signal)
    if (answer?.refuse && !answer.halt) await this.tell(answer.text, { wake })
  }

  /** As if the user had typed it meanwhile: the turn does not end before the model has read it. */
  async tell(text, { wake } = {}) {
    // Left out, they would fall back to the defaults: a plan would become a build.
    const { agent, model, system, format } = this.prompt ?? {}
    const body = { agent, model, variant: model?.variant, system, format, parts: [{ type: "text", text }] }
    const api = this.host.client.session
    this.telling.add(text)
    if (wake) await api.promptAsync({ path: { id: this.id }, body })
    else await api.prompt({ path: { id: this.id }, body: { ...body, noReply: true } })
  }

  noteMessage(info) {
    const side = info.role === "user" ? "prompt" : "reply"
    if (info.time.created < this[side]?.time.created) return
    if (side === "reply" && info.id !== this.reply?.id && !info.time.completed) {
      this.ending?.abort() // It goes on by itself, as it does after a compaction.
      this.inTurn ||= !info.summary
      this.words = ""
    }
    this[side] = info
  }

  notePart({ type, id, callID, state, text }) {
    if (type === "text") this.words = text
    // A call that fails has no hook after it. A command's subagent goes by its part's id.
    if (type === "tool" && state.status === "error") {
      this.afterCall(this.calls.has(id) ? id : callID, { error: state.error })
    }
  }

  noteStatus(status) {
    const wasBusy = this.busy
    this.busy = status !== "idle"
    if (wasBusy && !this.busy) this.settled = this.wentIdle()
  }

  asked({ id, tool, permission, patterns, questions }) {
    const call = this.calls.get(tool?.callID)?.call
    this.questions.set(id, { call, permission, patterns, question: questions?.[0]?.question })
    this.send("asking", this.questions.get(id))
  }

  answered(id) {
    this.questions.delete(id)
    this.send("answered")
    for (const question of this.questions.values()) this.send("asking", question)
  }

  async wentIdle() {
    this.questions.clear()
    this.ending?.abort()
    for (const id of [...this.calls.keys()]) this.afterCall(id, { error: WITHDRAWN })
    if (!this.inTurn) return
    const { error, finish, summary } = this.reply ?? {}
    // Where `replies.js` hears nothing, the end of a turn is known only now.
    if (!error && !summary && !GOES_ON.includes(finish)) {
      return this.endTurn(this.words, { wake: true })
    }
    this.inTurn = false
    await this.send("failed")
  }
}
