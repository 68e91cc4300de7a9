// The OpenCode plugin: turns OpenCode's hooks into Claude Code's payloads, and applies the replies.
// It runs inside OpenCode, where a throw fails the turn and nothing times out. So every call has a deadline, every
// error is caught, and the one throw is a deliberate denial.
import { spawn } from "node:child_process"
import { homedir } from "node:os"
import { join, resolve } from "node:path"

const DEADLINE_MS = 1000
const TOOLS = { edit: "Edit", write: "Write", read: "Read", bash: "Bash", apply_patch: "apply_patch" }
const ARGUMENTS = {
  filePath: "file_path",
  offset: "offset",
  limit: "limit",
  oldString: "old_string",
  newString: "new_string",
  replaceAll: "replace_all",
  content: "content",
  command: "command",
  patchText: "command",
  workdir: "workdir",
}

function databasePath() {
  const data = process.env.XDG_DATA_HOME || join(homedir(), ".local", "share")
  return resolve(data, "opencode", process.env.OPENCODE_DB || "opencode.db")
}

// Resolves to the reply's hookSpecificOutput, or to {} on any failure. It never rejects.
function callHook(launcher, payload) {
  return new Promise((done) => {
    const child = spawn(launcher, ["opencode"], { stdio: ["pipe", "pipe", "ignore"], windowsHide: true })
    // A late hook is left to finish: it ends itself, after noting the conversation in the spool.
    const timer = setTimeout(done, DEADLINE_MS, "")
    const chunks = []
    const finish = () => {
      clearTimeout(timer)
      done(Buffer.concat(chunks).toString())
    }
    child.on("error", finish).on("close", finish)
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
    .then((reply) => JSON.parse(reply).hookSpecificOutput ?? {})
    .catch(() => ({}))
}

const contextOf = (reply) => (typeof reply?.additionalContext === "string" ? reply.additionalContext : "")

const failOpen =
  (handler) =>
  async (...values) => {
    try {
      return await handler(...values)
    } catch {}
  }

export function createHooks(launcher, directory) {
  const parents = new Map() // a subagent's session -> the session that started it
  const created = new Set() // sessions that began in this process; any other is resumed
  const started = new Set() // sessions for which SessionStart was sent
  const afterCompaction = new Map() // session -> the reply with a start block that no message stores yet
  const briefed = new Set() // subagents' sessions for which SubagentStart was sent
  const running = new Map() // tool call -> its fields, and context from before it ran, which is shown with its output
  const failures = new Map() // tool call that threw -> context to show with its error
  const inFlight = new Set()

  function send(event, session, fields = {}) {
    let conversation = session
    while (parents.has(conversation)) conversation = parents.get(conversation)
    const call = callHook(launcher, {
      hook_event_name: event,
      session_id: conversation,
      cwd: directory,
      transcript_path: databasePath(),
      ...(conversation === session ? {} : { agent_id: session }),
      ...fields,
    })
    inFlight.add(call)
    return call.finally(() => inFlight.delete(call))
  }

  function toolFields({ tool, callID }, args) {
    const input = {}
    for (const [theirs, ours] of Object.entries(ARGUMENTS)) if (args?.[theirs] != null) input[ours] = args[theirs]
    for (const path of ["file_path", "workdir"]) if (input[path]) input[path] = resolve(directory, input[path])
    return { tool_name: TOOLS[tool], tool_input: input, tool_use_id: callID }
  }

  function startReply(session) {
    const waiting = afterCompaction.get(session)
    afterCompaction.delete(session)
    if (started.has(session)) return waiting
    started.add(session)
    return waiting ?? send("SessionStart", session, { source: created.has(session) ? "startup" : "resume" })
  }

  // A subagent's prompt is its parent's words, not the user's.
  async function messageReplies(session, parts) {
    if (briefed.has(session)) return []
    if (parents.has(session)) {
      briefed.add(session)
      return [await send("SubagentStart", session)]
    }
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
    const prompt = typed.map((part) => part.text).join("\n")
    return [await startReply(session), await send("UserPromptSubmit", session, { prompt })]
  }

  // What to add to a call's output. `outcome` has an `error` if the call failed.
  async function finish(callID, outcome) {
    const { session, fields, warning } = running.get(callID)
    running.delete(callID)
    const event = "error" in outcome ? "PostToolUseFailure" : "PostToolUse"
    const reply = await send(event, session, { ...fields, ...outcome })
    return [warning, contextOf(reply)].map((text) => text && `\n\n${text}`).join("")
  }

  const denialOf = failOpen(async (input, output) => {
    if (!Object.hasOwn(TOOLS, input.tool)) return
    const fields = toolFields(input, output.args)
    const reply = await send("PreToolUse", input.sessionID, fields)
    if (reply.permissionDecision === "deny") return String(reply.permissionDecisionReason || "Stopped by ck-node.")
    running.set(input.callID, { session: input.sessionID, fields, warning: contextOf(reply) })
  })

  return {
    event: failOpen(async ({ event: { type, properties } }) => {
      const session = properties.info?.id ?? properties.sessionID
      if (type === "session.created" || type === "session.updated") {
        if (type === "session.created") created.add(session)
        if (properties.info.parentID) parents.set(session, properties.info.parentID)
      } else if (type === "session.idle") {
        await send(parents.has(session) ? "SubagentStop" : "Stop", session)
      } else if (type === "session.compacted" && !parents.has(session)) {
        afterCompaction.set(session, send("SessionStart", session, { source: "compact" }))
      }
    }),

    "chat.message": failOpen(async (_, { message, parts }) => {
      const { id: messageID, sessionID } = message
      if (!messageID || !parts.at(-1).id) return // without ids, an added part fails the turn
      const text = (await messageReplies(sessionID, parts)).map(contextOf).filter(Boolean).join("\n\n")
      // Parts are ordered by id. `synthetic` keeps this one out of the user's view and out of capture.
      if (text) parts.push({ id: `${parts.at(-1).id}ck`, messageID, sessionID, type: "text", synthetic: true, text })
    }),

    // A turn goes on after compaction with no new message, so the block rides in the system prompt until there is one.
    "experimental.chat.system.transform": failOpen(async ({ sessionID }, { system }) => {
      const block = contextOf(await afterCompaction.get(sessionID))
      if (block) system.push(block)
    }),

    "experimental.session.compacting": failOpen(async ({ sessionID }) => {
      afterCompaction.delete(sessionID)
      await send("PreCompact", sessionID)
    }),

    "tool.execute.before": async (input, output) => {
      const denial = await denialOf(input, output)
      if (denial) throw new Error(denial)
    },

    "tool.execute.after": failOpen(async ({ tool, callID }, output) => {
      if (!running.has(callID)) return
      const status = output.metadata?.exit
      const stdout = output.output
      const ran = status ? { error: `Exit code ${status}\n${stdout}` } : { tool_response: { stdout } }
      output.output += await finish(callID, tool === "bash" ? ran : {})
    }),

    // No hook follows a tool that throws. Its error is first seen here, in the copy of the history for each request.
    "experimental.chat.messages.transform": failOpen(async (_, { messages }) => {
      for (const { callID, state } of messages.flatMap((message) => message.parts)) {
        if (state?.status !== "error") continue
        if (running.has(callID)) failures.set(callID, await finish(callID, { error: state.error }))
        if (!state.error.endsWith(failures.get(callID) ?? "")) state.error += failures.get(callID)
      }
    }),

    // OpenCode does not wait for event handlers, but it waits for this.
    dispose: failOpen(async () => {
      await Promise.all(inFlight)
      await Promise.all([...started].map((session) => send("SessionEnd", session, { reason: "other" })))
    }),
  }
}
