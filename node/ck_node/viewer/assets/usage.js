// Plots of memory's growth and of the agents' token use.

import { figures, fill, h, section, table } from "./dom.js";
import { plot } from "./plots.js";
import { call } from "./session.js";
import { compact, count, number, spoken } from "./words.js";

export const title = "Usage";

const STATES = [
  { key: "hot", name: "hot", colour: "var(--teal)" },
  { key: "cold", name: "cold", colour: "var(--sky)" },
  { key: "ended", name: "replaced or archived", colour: "var(--grey)" },
];
const TOKENS = [
  { key: "input", name: "input", colour: "var(--teal)" },
  { key: "cache_write", name: "cache write", colour: "var(--sky)" },
  { key: "output", name: "output", colour: "var(--plum)" },
];
// Often ten times the rest, so it has a plot of its own.
const CACHE_READS = [{ key: "cache_read", name: "cache read", colour: "var(--grey)" }];

export function mount(element) {
  const [memory, tokens] = [h("div"), h("div")];
  element.append(section("Memory’s growth", memory), section("Token use", tokens));
  return () => {
    fill(memory, async () => growth(await call("growth")));
    fill(tokens, async () => tokenUse(...(await Promise.all([call("token_use"), call("telemetry")]))));
  };
}

const dated = (periods) => periods.map((period) => ({ ...period, at: new Date(period.start) }));

function growth({ periods, days }) {
  if (!periods.length) return h("p.card.hint", "No thoughts yet.");
  const totals = { hot: 0, cold: 0, ended: 0 };
  const rows = dated(periods).map((period) => {
    for (const { key } of STATES) totals[key] += period[key];
    return { at: period.at, ...totals };
  });
  const label = "Thoughts so far, by what they are now";
  return [
    figures([["Thoughts", number(d3.sum(Object.values(totals)))], ...STATES.map(({ key, name }) => [name, number(totals[key])])]),
    h("div.card", h("p.hint", label), plot({ label, rows, series: STATES, days, area: true })),
  ];
}

function tokenUse({ periods, days }, { agents, reads_before_first_edit }) {
  const each = Object.entries(agents);
  if (!each.length) {
    return h("p.card.hint", "Nothing is counted yet. ", h("code", "ck-node capture"), " reads this project’s past conversations.");
  }
  const total = (read) => d3.sum(Object.values(agents), read);
  const reads = Object.entries(reads_before_first_edit)
    .filter(([, { conversations }]) => conversations)
    .map(([name, { median, conversations }]) => `${median} ${spoken(name)} (${count(conversations, "conversation")})`);
  const [rows, label] = [dated(periods), days > 1 ? `Tokens per ${days} days` : "Tokens per day"];
  const kinds = [...TOKENS, ...CACHE_READS];
  const cells = ([name, one]) => [name, ...[one.responses, ...kinds.map(({ key }) => one.tokens[key]), one.injected_tokens].map(number)];
  return [
    figures([
      ["Responses", number(total((one) => one.responses))],
      ["Tokens", compact(total((one) => d3.sum(Object.values(one.tokens))))],
      ["Injected, estimated", compact(total((one) => one.injected_tokens))],
      ["Rereads saved", number(total((one) => one.rereads_saved))],
    ]),
    rows.length > 0 && h(
      "div.card",
      h("p.hint", label),
      plot({ label, rows, days, series: TOKENS }),
      plot({ label: "Tokens read from the cache", rows, days, series: CACHE_READS, height: 100 }),
    ),
    h(
      "div.card",
      table(["Agent", "Responses", ...kinds.map(({ name }) => name), "Injected"], each.map(cells)),
      reads.length > 0 && h("p.byline", `Median reads before the first edit: ${reads.join(", ")}.`),
    ),
  ];
}
