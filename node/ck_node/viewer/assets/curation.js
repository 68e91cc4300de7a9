// What a person can do to the open thought.

import { dialog, h, notify } from "./dom.js";
import { acting, call, changed, chosen, go, once } from "./session.js";
import { link } from "./thoughts.js";
import { verdictButton } from "./verdicts.js";
import { count } from "./words.js";

const MORE_THAN_TEXT = ["claim", "handoff", "skill"]; // a correction would lose their proof, tasks or name

export function actions(thought) {
  const button = (key, text, onclick, tone) =>
    h("button", { onclick, class: tone, "data-key": key, "aria-keyshortcuts": key }, text);
  const undo = (what, done) => acting("undo", { thought: thought.id, what }, done);
  const mark = (operation, done) => acting(operation, { thought: thought.id }, done);
  const forgetting = button("f", "Forget", once(() => forget(thought)), "wary");
  if (thought.evidence) return forgetting;
  return [
    thought.awaited_by && [verdictButton("approve", [thought]), verdictButton("reject", [thought])],
    thought.rejected && thought.current && button(null, "Back to review", undo("reject", "It waits for your review again.")),
    thought.not_told.length > 0 && verdictButton("here", [thought]),
    thought.pinned ? button("p", "Unpin", undo("pin", "Unpinned.")) : button("p", "Pin", mark("pin", "Pinned.")),
    thought.current
      ? !MORE_THAN_TEXT.includes(thought.kind) && button("c", "Correct", () => correct(thought))
      : !thought.archived && button(null, "Restore", undo("replacement", "Restored.")),
    thought.archived
      ? button("a", "Unarchive", undo("archive", "Unarchived."))
      : button("a", "Archive", mark("archive", "Archived.")),
    forgetting,
  ];
}

function correct(thought) {
  if (!chosen.project.opted_in && !thought.global) {
    return notify("This node only keeps a copy of the project; correct it where `ck-node init` was run.");
  }
  // A reason that fewer people know than the thought is not offered: reworded, it would pass for a new one.
  const reasons = thought.partly_private ? [] : thought.reasons;
  const because = reasons.find((one) => one.relation === "because" && !one.by && !thought.text.includes(one.words));
  const text = Object.assign(h("textarea", { rows: 4, required: true, dir: "auto" }), { value: thought.text });
  const why = Object.assign(h("input", { type: "text", dir: "auto" }), { value: because?.words ?? "" });
  async function act() {
    const { id, redacted } = await call("correct", { thought: thought.id, text: text.value, why: why.value, was: because?.words ?? "" });
    go({ thought: id });
    changed(redacted ? "Corrected, with a secret taken out." : "Corrected.");
  }
  const reach = thought.awaited_by ? "goes on waiting for your review" : "goes to no wider audience";
  const hint = h("p.hint", `A new text replaces this thought and ${reach}. Forgetting it erases both.`);
  dialog("Correct this thought", [h("label", "Text", text), h("label", "Because", why), hint], { confirm: "Replace", act });
}

async function forget(thought) {
  const quote = ({ text }) => h("blockquote", h("p.text", { dir: "auto" }, text));
  const planned = await call("forget", { thought: thought.id, dry_run: true });
  if (planned.refusal) {
    const archive = () => call("archive", { thought: thought.id }).then(() => changed("Archived."));
    const why = h("p", `Someone else stated it, so ${planned.refusal}. Archiving hides it for everyone, and can be undone.`);
    return dialog("You cannot forget this", [quote(thought), why], thought.archived ? {} : { confirm: "Archive", act: archive });
  }
  async function act() {
    const { unreached, similar } = await call("forget", { thought: thought.id });
    go({ thought: "" });
    changed(unreached.length ? "Your own statements are forgotten." : "Forgotten.");
    if (unreached.length || similar.length) leftOver(unreached, similar);
  }
  const wordings = planned.thoughts.slice(1);
  const quoted = [quote(thought), wordings.length > 0 && [h("p", "Its earlier wordings go with it:"), wordings.map(quote)]];
  const reach = thought.evidence
    ? "This passage is erased from this machine."
    : planned.unreached.some(({ id }) => id === thought.id)
      ? "Someone else stated it too, and that stays. Only your own statements are erased, here and on every peer."
      : "It is erased with its evidence and corrected wordings, here and on every peer that holds it. To only hide it, archive it.";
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
