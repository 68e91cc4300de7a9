// Numbers, times and names as the page says them.

const UNITS = [["year", 365 * 86400], ["month", 30 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const moments = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const clocks = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

export const number = new Intl.NumberFormat("en").format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const spoken = (name) => name.replaceAll("_", " ");
export const day = (at) => days.format(new Date(at));
export const moment = (at) => moments.format(new Date(at));
export const clock = (at) => clocks.format(new Date(at));
export const isoDay = (at) => d3.time.format("%Y-%m-%d")(new Date(at));

export function ago(at) {
  const seconds = (Date.now() - new Date(at)) / 1000;
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit ? relative.format(-Math.floor(seconds / size), unit) : "just now";
}

/** A teammate who signed for another name is named too. */
export function who({ author, signer, by_user, accepted_proposal, other_team }) {
  const via = signer && signer !== author ? ` via ${signer}` : "";
  const agent = accepted_proposal ? `’s agent, accepted by ${author}` : by_user ? "" : "’s agent";
  return `${author}${agent}${via}${other_team ? ` from team ${other_team}` : ""}`;
}
