// A person's verdicts on thoughts, each of which can be undone.
//
// What a team has cannot be called back. So an approval waits here for a few seconds, or until the next verdict.

import { h } from "./dom.js";
import { call, changed, chosen, once } from "./session.js";
import { count } from "./words.js";

const GRACE_SECONDS = 5;

let approving = null;

const ids = (thoughts) => [...new Set(thoughts.map(({ id }) => id))];
const these = (thoughts) => (thoughts.length > 1 ? `${count(thoughts.length, "thought")}: ` : "");

export const beingApproved = () => (approving?.project === chosen.project.id ? approving.thoughts : []);

async function send(leaving = false) {
  if (!approving || approving.sent) return approving?.sent;
  const { thoughts, project, timer } = approving;
  clearTimeout(timer);
  approving.sent = call("review_settle", { approve: true, thoughts }, project, leaving)
    .then(() => "Sent to the team.", (error) => error.message)
    .then((outcome) => {
      approving = null;
      changed(outcome);
    });
  return approving.sent;
}

addEventListener("pagehide", () => send(true));

async function give(operation, args, done) {
  await send();
  changed(done(await call(operation, args)), undo);
}

export const undo = once(async () => {
  if (approving && !approving.sent) {
    clearTimeout(approving.timer);
    approving = null;
    return changed("Not sent. It goes on waiting.");
  }
  await send();
  const { thoughts } = await call("review_undo");
  changed(thoughts.length > 1 ? `Undone, for ${count(thoughts.length, "thought")}.` : "Undone.");
});

const marking = (verdict, done) => (thoughts, where = {}) =>
  give("mark", { verdict, thoughts: ids(thoughts), ...where }, (result) => these(thoughts) + done(result.thoughts[0]));

async function approve(thoughts) {
  await send();
  approving = { thoughts: ids(thoughts), project: chosen.project.id, timer: setTimeout(send, GRACE_SECONDS * 1000) };
  changed(`${these(thoughts)}Going to ${thoughts[0].awaited_by} in ${GRACE_SECONDS} seconds.`, undo);
}

function kept({ unsettled_for, awaits_review }) {
  if (!unsettled_for.length) return "Kept. The other side is replaced.";
  const teams = unsettled_for.join(" and ");
  return `Kept for you. It is still private, so ${teams} keeps the other side${awaits_review ? " until you approve it" : ""}.`;
}

const reject = (thoughts) =>
  give("review_settle", { approve: false, thoughts: ids(thoughts) }, () => `${these(thoughts)}Kept on your own devices.`);

/** Each with its key, its label, what it means, and a function of the thoughts that gives it. */
const VERDICTS = {
  approve: ["y", "Approve", "Send it to the team", approve],
  reject: ["n", "Keep private", "Keep it on your own devices", reject],
  keep: ["y", "Keep this", "Replace the other side", ([{ id }]) => give("keep", { thought: id }, kept)],
  holds: ["y", "Still holds", "Take it out of this list", marking("holds", () => "Still holds.")],
  wrong: ["w", "Wrong", "Archive it", marking("wrong", () => "Archived as wrong.")],
  stale: ["s", "Stale", "It was true, and no longer is", marking("stale", () => "Ended as stale.")],
  not_here: ["n", "Not here", "Do not tell it on this occasion", marking("not_here", ({ here }) => `No longer told ${here}.`)],
  here: ["n", "Tell it again", "Take back “not here”", marking("here", () => "Told again.")],
};

export function verdictButton(name, thoughts, { where, label = "", title } = {}) {
  const [key, text, means, work] = VERDICTS[name];
  const attributes = { onclick: once(() => work(thoughts, where)), title: `${title ?? means} (${key})`, "aria-keyshortcuts": key };
  return h("button", attributes, text, label);
}
