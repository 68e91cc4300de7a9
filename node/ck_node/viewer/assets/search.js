// Search, with the reasons for each rank. An explained recall warms nothing.

import { empty, fill, h, listed, paged, section, table } from "./dom.js";
import { amend, call, route } from "./session.js";
import { filterBar, filters, row } from "./thoughts.js";
import { NO_THOUGHTS } from "./timeline.js";

export const title = "Search";

const TYPING_MS = 200;
const PAGE = 20;
const MAX_HITS = 200;
const STAGES = {
  words: ["Words", "BM25 score of the query’s words"],
  cover: ["Cover", "share of the query’s words that it holds, rare ones counting more"],
  meaning: ["Meaning", "cosine between its vector and the query’s"],
  fused: ["Fusion", "its places by words and by meaning, combined"],
  pagerank: ["Graph", "PageRank from the best matches, along reasons and conversations"],
  support: ["Support", "words and meaning on one scale; too little turns a thought away"],
  reranker: ["Reranker", "the graph network’s log-odds that it answers the query"],
  use: ["Use", "added to those odds for heat, uses and a pin"],
};

export function mount(element) {
  const results = h("div");
  const load = (again) => fill(results, route().q?.trim() ? () => hits(again ? listed(results) : 0) : latest);
  let typing;
  const search = (delay) => {
    amend({ q: query.value });
    results.setAttribute("aria-busy", "true");
    clearTimeout(typing);
    if (delay) typing = setTimeout(load, delay);
    else load();
  };
  const query = h("input", {
    type: "search",
    value: route().q,
    placeholder: "Search memory",
    "aria-label": "Search memory",
    autocomplete: "off",
    oninput: () => search(TYPING_MS),
    onkeydown: ({ key }) => key === "Enter" && search(0),
  });
  element.append(query, filterBar(load, true), results);
  return load;
}

async function latest() {
  const { thoughts } = await call("timeline", { ...filters(), limit: PAGE });
  return thoughts.length ? section("Latest", h("ol.rows", thoughts.map((thought) => row(thought)))) : NO_THOUGHTS();
}

async function hits(least) {
  const asked = { query: route().q, explain: true, evidence: false, ...filters() };
  const seen = new Set(); // a longer answer is ranked anew, and may order the first hits differently
  async function page(k = Math.min(Math.max(PAGE, least), MAX_HITS)) {
    const found = (await call("recall", { ...asked, k })).hits;
    const rows = found.filter(({ id }) => !seen.has(id)).map((hit) => row(hit, reasons(hit, seen.add(hit.id).size)));
    return [rows, found.length === k && k < MAX_HITS ? Math.min(2 * k, MAX_HITS) : null];
  }
  const advice = `Try other words, or ${route().dialogue ? "loosen the filters" : "tick “Dialogue too”"}.`;
  return Promise.all([paged(page, empty("No thought matches", advice)), route().dialogue && dialogue(asked)]);
}

/** It is listed apart, so that no passage outranks a thought. */
async function dialogue(asked) {
  const passages = (await call("recall", { ...asked, evidence: true, k: 2 * PAGE })).hits.filter((hit) => hit.evidence);
  return section("Dialogue", passages.length ? h("ol.rows", passages.map((one) => row(one))) : h("p.hint", "No passage matches."));
}

function reasons({ stages, score, pinned }, place) {
  const meter = (name, share, text) =>
    h("span.meter", h("i", { style: { "--share": Math.max(0, Math.min(1, share)) } }), `${name} ${text}`);
  const summary = h(
    "summary",
    h("b", { title: "Rank" }, `#${place}`),
    meter("score", score, score.toFixed(2)),
    meter("words", stages.cover, `${Math.round(100 * stages.cover)}%`),
    meter("meaning", stages.meaning, stages.meaning.toFixed(2)),
    stages.fused === 0 && h("span", "reached by a link"),
    stages.use >= 0.5 && h("span", pinned ? "raised by its pin" : "raised by use"),
  );
  const rows = Object.entries(stages).map(([stage, value]) => {
    const [name, means] = STAGES[stage] ?? [stage, ""];
    return [name, value.toFixed(2), means];
  });
  return h("details.reasons", summary, table(["Stage", "Value", "What it measures"], rows));
}
