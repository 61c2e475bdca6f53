// Checking in, taking that back, and feedback. Each says how it went, and calls `onDone` if the list may have changed.

import * as api from "./api.js";
import { NOW, inWords, timestampOf } from "./clock.js";
import { placeName } from "./format.js";
import { notify } from "./notice.js";

const RETRY_MS = 600_000;
const unanswered = new Map(); // check-ins that may have been stored. Sent again with the same time, each counts once

/** Returns whether the server has it. */
export async function checkIn(query, place, onDone, again = null) {
  const key = JSON.stringify([query.user_id, place.poi_id]);
  const earlier = again ?? (unanswered.get(key)?.until > Date.now() && unanswered.get(key));
  const { at, timestamp } = earlier || { at: query.at, timestamp: timestampOf(query.at) };
  const checkin = { user_id: query.user_id, poi_id: place.poi_id, timestamp };
  const what = `${query.user_id} at ${placeName(place)}, ${at === NOW ? "just now" : inWords(at)}`;
  unanswered.set(key, { at, timestamp, until: Date.now() + RETRY_MS });
  const outcome = await attempt("The check-in", () => api.checkIn(checkin), () => checkIn(query, place, onDone, { at, timestamp }));
  if (outcome !== undefined) unanswered.delete(key);
  if (!outcome) return false;
  // One that was there before the page sent it is not the page's to take back.
  const choices = outcome.accepted || earlier ? [["Undo", () => undo(checkin, what, query.at, onDone)]] : [];
  onDone({ receipt: `${outcome.accepted ? "Recorded" : "Already recorded"}: ${what}.`, choices }, { after: at });
  return true;
}

async function undo(checkin, what, at, onDone) {
  const outcome = await attempt("The undoing", () => api.remove(checkin), () => undo(checkin, what, at, onDone));
  if (outcome) onDone({ receipt: `${outcome.removed ? "Taken back" : "Already gone"}: ${what}.` }, { back: at });
}

/** `outcome` is "tapped" or "dismissed". Returns whether the server has it. */
export async function feedback(answer, place, outcome, onDone) {
  const report = { list_id: answer.list_id, shown: answer.recommendations.map((each) => each.poi_id), [outcome]: [place.poi_id] };
  if (!(await attempt("The feedback", () => api.feedback(report), () => feedback(answer, place, outcome, onDone)))) return false;
  (outcome === "tapped" ? notify : onDone)({ receipt: `Recorded: ${answer.user_id} ${outcome} ${placeName(place)}.` });
  return true;
}

/** Returns the answer, null after a refusal, or undefined if there is no telling whether it reached the disk. */
async function attempt(what, send, again) {
  notify();
  try {
    return await send();
  } catch (error) {
    const isRefused = error.status >= 400 && error.status < 500;
    const verdict = isRefused ? "was not recorded" : "may not have been recorded";
    notify({ error: `${what} ${verdict}. ${error.message}`, choices: isRefused ? [] : [["Try again", again]] });
    return isRefused ? null : undefined;
  }
}
