// Live accuracy beside that of counting, as a chart.

import { byId, say, svg } from "./dom.js";
import { count, percent } from "./format.js";

const WIDTH = 400, HEIGHT = 104, LEFT = 42, RIGHT = 396, TOP = 7, BOTTOM = 86;

export function showCurve({ accuracy_curve: curve, live_accuracy: live, most_visited_accuracy: counting }) {
  byId("curve-panel").hidden = !curve.length;
  if (!curve.length) return;
  say(byId("curve-served"), percent(live["acc@1"]));
  say(byId("curve-most-visited"), percent(counting["acc@1"]));

  const last = curve.at(-1).scored, first = last - live.scored;
  const highest = Math.max(0.2, Math.ceil(5 * Math.max(...curve.flatMap((each) => [each.served, each.most_visited]))) / 5);
  const x = (scored) => LEFT + ((RIGHT - LEFT) * (scored - first)) / (last - first);
  const y = (share) => BOTTOM - ((BOTTOM - TOP) * share) / highest;
  // Each share is that of a stretch of check-ins, and so a step.
  const line = (method) =>
    svg("path", { class: method, d: curve.map((each, i) => `${i ? "V" : `M${LEFT} `}${y(each[method])}H${x(each.scored)}`).join("") });

  byId("curve").setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  byId("curve").replaceChildren(
    ...[0, highest / 2, highest].flatMap((share) => [
      svg("path", { class: "rule", d: `M${LEFT} ${y(share)}H${RIGHT}` }),
      svg("text", { x: LEFT - 5, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    line("most_visited"),
    line("served"),
    svg("text", { x: LEFT, y: HEIGHT - 3 }, count(first)),
    svg("text", { x: RIGHT, y: HEIGHT - 3, "text-anchor": "end" }, `${count(last)} check-ins scored`),
  );
}
