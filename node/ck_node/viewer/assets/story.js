// One thought's story: what it says, its neighbours, its history and its evidence.

import { actions } from "./curation.js";
import { badge, fill, h, section } from "./dom.js";
import { graph } from "./graph.js";
import { call, go } from "./session.js";
import { byline, link } from "./thoughts.js";
import { ago, count, moment, number, spoken, who } from "./words.js";

const SHORT_ID = 8;
const MAX_EVENTS = 100;
const BOOKKEEPING = ["backs", "corrects", "kept", "proposed_by", "review", "said_in", "scope"]; // details that the page says in words
const BACKED = { conflict: " kept it in a conflict", reason: " edited its reason" };

export function showStory(element, id) {
  const close = h("button.quiet.close", { onclick: () => go({ thought: "" }), "data-key": "close" }, "Close");
  return fill(element, async () => {
    try {
      const asked = [call("why", { thought: id, use: false }), call("neighbours", { thought: id })];
      return [close, story(...(await Promise.all(asked)))];
    } catch (error) {
      return [close, h("p.error", { role: "alert" }, error.message)];
    }
  });
}

function story(thought, neighbours) {
  const facts = [
    ...(thought.reasons ?? [])
      .filter(({ words }) => !thought.text.includes(words))
      .map(({ relation, words, by }) => [relation, by ? `${by} adds: ${words}` : words]),
    ...Object.entries(thought.details ?? {}).filter(([name]) => !BOOKKEEPING.includes(name)),
    ...(thought.not_told.length ? [["not told", thought.not_told.join(", nor ")]] : []),
    ...(thought.files?.length ? [["files", thought.files.map((file) => h("code", file))]] : []),
    ...(thought.doubt ? [["in doubt", thought.doubt]] : []),
    ...thought.conflicts.map((rival) => ["in conflict with", link(rival)]),
  ];
  const state = [thought.audience && `for ${thought.audience}`, thought.uses ? `${count(thought.uses, "use")}, the last ${ago(thought.used)}` : "never recalled"];
  return [
    byline(thought),
    h("p.statement", { dir: "auto" }, thought.text),
    h("dl.facts", facts.map(([name, value]) => [h("dt", spoken(name)), h("dd", { dir: "auto" }, value)])),
    h(
      "div.actions",
      actions(thought),
      h("p.byline", h("code", { title: thought.id }, thought.id.slice(0, SHORT_ID)), state.map((one) => one && h("bdi", one))),
    ),
    neighbours.nodes.length > 1 && section("Neighbours", graph(neighbours)),
    !thought.evidence && section("History", history(thought)),
    !thought.evidence && section("Evidence", evidence(thought.passages)),
  ];
}

function history({ statements, replaces, replaced_by, undone }) {
  const said = (statement) => [
    h("bdi", who({ ...statement, by_user: statement.by_user && !statement.accepted_proposal, accepted_proposal: false })),
    statement.accepted_proposal ? [" proposed it, and ", h("bdi", statement.author), " accepted"] : BACKED[statement.details.backs] ?? (statement.captured ? " said it in a conversation" : " stated it"),
    !statement.stands && badge("ended"),
    h(
      "p.byline",
      [statement.agent, statement.where].map((one) => one && h("code", one)),
      statement.conversation && h("code", { title: statement.conversation }, statement.conversation.slice(0, SHORT_ID)),
      statement.captured && h("span", `confidence ${statement.confidence.toFixed(2)}`),
    ),
  ];
  const replacement = (verb) => (other) => ({
    at: other.when,
    body: [
      other.id ? verb : other.rewound ? "Undone: the conversation was rewound" : "Ended, with nothing in its place",
      other.commit && [", by commit ", h("code", other.commit.slice(0, SHORT_ID))],
      other.conversation && [", in conversation ", h("code", other.conversation.slice(0, SHORT_ID))],
      other.judged && badge("judged by a model"),
      other.text ? link(other) : other.id && " a thought that this node does not hold",
      other.words && h("p", other.words),
    ],
  });
  const events = [
    ...statements.map((statement) => ({ at: statement.at, body: said(statement) })),
    ...replaces.map(replacement("It replaced")),
    ...replaced_by.map(replacement("Replaced by")),
    ...undone.flatMap(({ other, was_replaced, when }) => {
      const { at, body } = replacement(was_replaced ? "Replaced by" : "It replaced")(other);
      return [
        { at: when, body: was_replaced ? "Restored" : "What it replaced was restored" },
        { at, body: [body[0], badge("undone"), body.slice(1)] },
      ];
    }),
  ].sort((a, b) => new Date(b.at) - new Date(a.at));
  return [
    h("ol.history", events.slice(0, MAX_EVENTS).map(({ at, body }) => h("li", h("time", moment(at)), h("div", body)))),
    events.length > MAX_EVENTS && h("p.hint", `${number(events.length - MAX_EVENTS)} earlier events are left out.`),
  ];
}

function evidence(passages) {
  if (!passages.length) return h("p.hint", "None on this machine. Dialogue stays where it was captured.");
  return passages.map((passage) =>
    h("blockquote", h("p", { dir: "auto" }, passage.text), h("p.byline", h("bdi", who(passage)), h("time", moment(passage.at)))),
  );
}
