// What a person can do to the open thought.

import { dialog, h, notify } from "./dom.js";
import { acting, call, changed, chosen, go } from "./session.js";
import { link } from "./thoughts.js";
import { count } from "./words.js";

const MORE_THAN_TEXT = ["claim", "handoff", "skill"]; // a correction would lose their proof, tasks or name

export function actions(thought) {
  const button = (key, text, onclick, tone) =>
    h("button", { onclick, class: tone, "data-key": key, "aria-keyshortcuts": key }, text);
  const undo = (what, done) => acting("undo", { thought: thought.id, what }, done);
  const mark = (operation, done) => acting(operation, { thought: thought.id }, done);
  const forgetting = button("f", "Forget", () => forget(thought), "wary");
  if (thought.evidence) return forgetting;
  return [
    thought.pinned ? button("p", "Unpin", undo("pin", "Unpinned.")) : button("p", "Pin", mark("pin", "Pinned.")),
    thought.current
      ? !MORE_THAN_TEXT.includes(thought.kind) && button("c", "Correct", () => correct(thought))
      : !thought.archived && button(null, "Restore", undo("replacement", "Its replacement is undone.")),
    thought.archived
      ? button("a", "Unarchive", undo("archive", "Unarchived."))
      : button("a", "Archive", mark("archive", "Archived.")),
    forgetting,
  ];
}

/** A correction never goes to more people than the thought that it replaces. */
function audienceFor(thought) {
  const usual = thought.global ? "me" : chosen.project.audience;
  if (thought.audience === "local" || usual === "local") return "local";
  const kept = thought.audience === "me" && thought.statements.some(({ details }) => details.kept);
  return kept || ![thought.audience, "me"].includes(usual) ? "me" : "";
}

function correct(thought) {
  if (!chosen.project.opted_in && !thought.global) {
    return notify("This node only keeps a copy of the project; correct it where `ck-node init` was run.");
  }
  // What a narrower audience alone knows must not ride along into the correction.
  const { reasons, details, files } = thought.partly_private ? { reasons: [], details: {}, files: [] } : thought;
  const words = (relation) =>
    reasons.find((one) => one.relation === relation && !one.by && !thought.text.includes(one.words))?.words;
  const text = Object.assign(h("textarea", { rows: 4, required: true, dir: "auto" }), { value: thought.text });
  const why = Object.assign(h("input", { type: "text", dir: "auto" }), { value: words("because") ?? "" });
  async function act() {
    if (text.value.trim() === thought.text) throw new Error("The text is unchanged; edit it, or cancel.");
    const { risk = "", verify = "", instead = words("instead_of") ?? "" } = details;
    const kept = { kind: thought.kind, files, risk, verify, instead, everywhere: thought.global };
    const said = { text: text.value, why: why.value, replaces: [thought.id], audience: audienceFor(thought) };
    const { id, redacted } = await call("remember", { ...kept, ...said });
    if (thought.pinned) await call("pin", { thought: id });
    go({ thought: id });
    changed(redacted ? "Corrected, with a secret taken out." : "Corrected.");
  }
  const hint = h("p.hint", "The new text replaces this thought, which stays in its history.");
  dialog("Correct this thought", [h("label", "Text", text), h("label", "Because", why), hint], { confirm: "Replace", act });
}

function forget(thought) {
  async function act() {
    const { unreached, similar } = await call("forget", { thought: thought.id });
    go({ thought: "" });
    changed(unreached.length ? "Your own statements are forgotten." : "Forgotten.");
    if (unreached.length || similar.length) leftOver(unreached, similar);
  }
  const quoted = h("blockquote", h("p.text", { dir: "auto" }, thought.text));
  const reach = thought.evidence
    ? "This passage is erased from this machine."
    : "It is erased with its evidence, here and on every peer that holds it. To only hide it, archive it.";
  dialog("Forget for good?", [quoted, h("p", `${reach} This cannot be undone.`)], { confirm: "Forget", danger: true, act });
}

function leftOver(unreached, similar) {
  const onclick = ({ target }) => target.matches("a") && target.closest("dialog").close();
  const list = (thoughts, why) =>
    thoughts.length > 0 && [h("p", why), h("ol.rows", { onclick }, thoughts.map((one) => h("li.row", link(one))))];
  dialog("What forgetting did not reach", [
    list(unreached, "Someone else stated it too. Only they or an admin can forget that; you can archive it."),
    list(similar, `${count(similar.length, "other thought")} may say the same.`),
  ]);
}
