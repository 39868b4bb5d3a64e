// One question to the supervisor, framed as hook_client.py frames it.

import { readFileSync, readlinkSync, unlinkSync } from "node:fs"
import { connect } from "node:net"
import { dirname, join } from "node:path"

const HEADER = 5

/** Whether a supervisor that has gone left this session paused. A prompt ends that. */
function isStillPaused(socket, { event, session, subagent }) {
  const file = join(dirname(socket), "paused")
  try {
    if (!readFileSync(file, "utf8").includes(session)) return false
    if (event !== "prompt" || subagent) return event === "before"
    unlinkSync(file)
  } catch {}
  return false
}

/** Gives the answer, or null if none came although a supervisor had taken charge. Never rejects. */
export function ask({ socket, installed }, message, signal) {
  return new Promise((resolve) => {
    let link
    let bound = !installed
    let received = Buffer.alloc(0)
    let hasEnded = false
    const end = (answer) => {
      hasEnded = true
      resolve(answer)
      link?.destroy()
    }
    const lost = () => hasEnded || end(bound || isStillPaused(socket, message) ? null : {})
    const take = (data) => {
      received = Buffer.concat([received, data])
      while (received.length >= HEADER && received.toString("latin1", 0, 1) === "P") {
        bound = true
        received = received.subarray(HEADER)
      }
      if (received.length < HEADER || received.length < HEADER + received.readUInt32BE(1)) return
      try {
        end(JSON.parse(received.toString("utf8", HEADER) || "{}"))
      } catch {
        lost()
      }
    }
    if (signal?.aborted) return end(null)
    signal?.addEventListener("abort", () => end(null))
    try {
      // The link's own path may be too long for a socket.
      link = connect(installed ? readlinkSync(socket) : socket)
      link.on("data", take).on("error", lost).on("close", lost)
      const payload = Buffer.from(`${installed ? "installed" : "run"}\n${JSON.stringify(message)}`)
      const header = Buffer.from("H\0\0\0\0")
      header.writeUInt32BE(payload.length, 1)
      link.write(Buffer.concat([header, payload]))
    } catch {
      lost()
    }
  })
}
