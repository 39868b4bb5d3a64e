// One question to the supervisor, framed as hook_client.py frames it.

import { readlinkSync } from "node:fs"
import { connect } from "node:net"

const HEADER = 5

/** Gives the answer, or null if none came although a supervisor had taken charge. Never rejects. */
export function ask({ socket, installed }, message, signal) {
  return new Promise((resolve) => {
    let link
    let bound = !installed
    let received = Buffer.alloc(0)
    const end = (answer) => {
      resolve(answer)
      link?.destroy()
    }
    const lost = () => end(bound ? null : {})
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
