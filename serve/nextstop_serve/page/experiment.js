// The two arms of a split, side by side.

import * as api from "./api.js";
import { byId, html } from "./dom.js";
import { count, percent } from "./format.js";

const EVERY_MS = 5000; // its intervals take the server a while
const rate = (number) => number.toFixed(2);
const points = (share) => (100 * share).toFixed(1);
const ROWS = [
  ["Share of users", "share", percent],
  ["Check-ins scored", "scored", count],
  ["Ranked first", "acc@1", percent, points],
  ["In the top 10", "acc@10", percent, points],
  ["Lists with feedback", "lists", count],
  ["Taps a list", "taps_per_list", rate, rate],
];
let [shown, askedAt] = [null, 0];

export async function showExperiment({ challenger }) {
  if (!challenger) [byId("experiment").hidden, shown] = [true, null];
  if (!challenger || (challenger === shown && Date.now() < askedAt + EVERY_MS)) return;
  [shown, askedAt] = [challenger, Date.now()];
  const { arms = [], difference } = await api.experiment().catch(() => ({}));
  byId("experiment").hidden = !arms.length;
  if (!arms.length) return;
  const row = (cell, label, ...values) => html("tr", {}, html("th", {}, label), ...values.map((each) => html(cell, {}, each)));
  byId("arms").replaceChildren(
    row("th", "", ...arms.map(({ arm, run }) => `${run.split("/").at(-1)} (${arm})`), "Difference, 95% interval"),
    ...ROWS.map(([label, key, spelled, gap]) =>
      row("td", label, ...arms.map((arm) => (arm[key] === null ? "–" : spelled(arm[key]))), gap ? interval(difference[key], gap) : ""),
    ),
  );
}

function interval({ mean, low, high }, spelled) {
  const signed = (number) => `${number < 0 ? "−" : "+"}${spelled(Math.abs(number))}`;
  if (mean === null) return "–";
  return low === null ? signed(mean) : `${signed(mean)} (${signed(low)} to ${signed(high)})`;
}
