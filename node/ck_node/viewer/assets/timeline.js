// Memory in the order it was said, now or as it stood on any day.

import { empty, fill, h, paged, put } from "./dom.js";
import { plot } from "./plots.js";
import { amend, call, route } from "./session.js";
import { filterBar, filters, row } from "./thoughts.js";
import { day, isoDay } from "./words.js";

export const title = "Timeline";

const SLIDING_MS = 120;
const [PAGE, MAX_PAGE] = [50, 200];

export const NO_THOUGHTS = () =>
  empty("No thoughts here", "Loosen the filters, or store one with ", h("code", "ck-node remember"), ".");

export function mount(element) {
  const [overview, list] = [h("div"), h("div")];
  const bar = filterBar(load);
  element.append(bar, overview, list);
  let sliding;

  function slide(as_of) {
    amend({ as_of });
    bar.querySelector("[type=date]").value = as_of;
    list.setAttribute("aria-busy", "true");
    clearTimeout(sliding);
    sliding = setTimeout(() => fill(list, thoughts), SLIDING_MS);
  }

  function load(again) {
    fill(overview, async () => scrubber(await call("growth"), slide));
    fill(list, () => thoughts(again ? list.querySelectorAll(".row").length : 0));
  }
  return load;
}

/** Thoughts per period, with a slider under them that picks the day. Its right end is now. */
function scrubber({ periods, days }, slide) {
  if (!periods.length) return null;
  const first = new Date(periods[0].start);
  const last = Math.round((d3.time.day(new Date()) - first) / 864e5);
  const asked = Math.round((new Date(`${route().as_of}T00:00`) - first) / 864e5);
  const rows = periods.map(({ start, hot, cold, ended }) => ({ at: new Date(start), said: hot + cold + ended }));
  const series = [{ key: "said", name: "thoughts first said", colour: "var(--teal)" }];
  const bars = plot({ label: "Thoughts over time", rows, series, days, height: 110, legend: false });
  const caption = h("output");
  const slider = h("input", { type: "range", min: 0, max: last, "aria-label": "As of day", "data-key": "slider" });
  const chosenDay = () => (slider.valueAsNumber < last ? d3.time.day.offset(first, slider.valueAsNumber) : null);

  function describe(date) {
    slider.ariaValueText = date ? day(date) : "now";
    put(caption, date ? ["Memory as it stood at the end of ", h("b", day(date))] : "Memory now. Slide back to see a past day.");
    bars.style.setProperty("--until", date ? (slider.valueAsNumber + 1) / (periods.length * days) : 1);
  }
  slider.value = Number.isNaN(asked) ? last : asked;
  slider.oninput = () => {
    describe(chosenDay());
    slide(chosenDay() ? isoDay(chosenDay()) : "");
  };
  describe(Number.isNaN(asked) ? null : d3.time.day.offset(first, asked));
  return h("div.card.scrubber", bars, last > 0 && [slider, caption]);
}

/** `wanted` is how many to start with, so that a list which is loaded again keeps its length. */
function thoughts(wanted = 0) {
  const asked = filters();
  let heading;
  async function page(after = []) {
    const thoughts = [];
    let next = after;
    do {
      const limit = wanted > 0 ? Math.min(wanted, MAX_PAGE) : PAGE;
      const found = await call("timeline", { ...asked, limit, after: next });
      thoughts.push(...found.thoughts);
      [next, wanted] = [found.next, wanted - found.thoughts.length];
    } while (next && wanted > 0);
    const rows = thoughts.flatMap((thought) => {
      const opens = heading !== day(thought.at);
      heading = day(thought.at);
      return opens ? [h("li.day", h("h2", heading)), row(thought)] : [row(thought)];
    });
    return [rows, next];
  }
  return paged(page, NO_THOUGHTS());
}
