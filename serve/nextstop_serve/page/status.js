// The live figures in the header.

import * as api from "./api.js";
import { showCurve } from "./curve.js";
import { byId, html, say } from "./dom.js";
import { showExperiment } from "./experiment.js";
import { count, percent, plural } from "./format.js";

const POLL_MS = 2000;
const takeTurn = api.turns();
let timer;
let listener;

/** Show the figures now, and keep them fresh. The first call's `onStatus` gets each status that arrives. */
export async function watchStatus(onStatus) {
  listener ??= onStatus;
  const isNewest = takeTurn();
  clearTimeout(timer);
  const answer = await api.status().catch((error) => error);
  if (!isNewest()) return;
  const failed = answer instanceof Error;
  if (!failed) for (const take of [show, showCurve, showExperiment, listener]) take(answer);
  byId("status").classList.toggle("stale", failed);
  say(byId("status-error"), failed ? `The live figures are out of date. ${answer.message}` : null);
  // A hidden tab gets no animation frames, so it stops asking until it is seen again.
  timer = setTimeout(() => requestAnimationFrame(watchStatus), failed || !answer.learner_lag ? POLL_MS : POLL_MS / 4);
}

function show(status) {
  say(byId("live-checkins"), count(status.live_checkins));
  say(byId("graph-size"), `${plural(status.users, "user")}, ${plural(status.places, "place")}`);
  say(byId("model-version"), status.model_version);
  byId("accuracy").replaceChildren(...accuracy(status.live_accuracy));
}

function accuracy({ scored, "acc@1": first, "acc@10": topTen }) {
  if (!scored) return ["No live check-in scored yet"];
  const [firstShare, topTenShare] = [first, topTen].map((share) => html("b", {}, percent(share)));
  return [firstShare, " ranked first, ", topTenShare, ` in the top 10, of ${count(scored)} scored`];
}
