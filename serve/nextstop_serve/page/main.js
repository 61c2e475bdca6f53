// Joins the form, the list and the map to the API.

import * as api from "./api.js";
import { NOW, hourAfter, inWords, startingTime, timestampOf } from "./clock.js";
import { byId, say } from "./dom.js";
import * as form from "./form.js";
import { placeName, plural } from "./format.js";
import * as list from "./list.js";
import * as map from "./map.js";
import { watchStatus } from "./status.js";

const PATH_LENGTH = 6;
const takeTurn = api.turns();
let userId = null; // the one chosen, whose answer may still be on its way
let shownUserId = null;
let listed = null; // the query that the list answers; null while that is not what the form says
let timeFrom = null; // sets the time from the user's last check-in, as soon as that is known

function chooseUser(id) {
  if (id === userId && listed) return;
  if (id !== userId) [userId, timeFrom] = [id, startingTime];
  form.fill({ user: id, near: "" });
  refresh();
}

function settle(query) {
  listed = query;
  list.setBusy(!query);
}

async function refresh({ waitMs = 0, receipt = null } = {}) {
  if (userId === null) return;
  const isNewest = takeTurn();
  settle(null);
  await new Promise((resolve) => setTimeout(resolve, waitMs));
  if (!isNewest()) return;
  let [checkins, query, answer, problem] = [[], null, null, null];
  try {
    checkins = await api.checkinsOf(userId);
    if (!isNewest()) return;
    if (timeFrom) form.fill({ at: timeFrom(checkins[0]) });
    timeFrom = null;
    query = { user_id: userId, ...form.filters() };
    answer = await api.recommendations(query);
  } catch (error) {
    problem = error.message;
  }
  if (!isNewest()) return;
  say(byId("error"), problem);
  say(byId("receipt"), receipt);
  show(checkins, query, answer);
}

/** Without an answer the list is emptied: the old one would pass for an answer to what the form says. */
function show(checkins, query, answer) {
  const recommendations = answer?.recommendations ?? [];
  const [path, earlier] = [checkins.slice(0, PATH_LENGTH), checkins.slice(PATH_LENGTH)];
  const [latitude, longitude] = answer && query.near ? query.near.split(",").map(Number) : [];
  const origin = Number.isFinite(latitude + longitude) ? { latitude, longitude } : checkins[0];
  const radiusKm = answer && Number(query.radius_km);
  say(byId("results-title"), `Where next for ${userId}`);
  say(byId("summary"), answer && summary(query, answer));
  list.showRecommendations(recommendations, { onPoint: highlight, onLocate: map.centreOn, onCheckIn: checkIn });
  list.showPath(path);
  map.show({ path, earlier, origin, radiusKm, recommendations }, { refit: userId !== shownUserId });
  shownUserId = userId;
  settle(answer && query);
  list.setBusy(false);
}

function summary(query, { known_user: known, recommendations: { length } }) {
  const when = query.at === NOW ? "right now" : `on ${inWords(query.at, { year: true })}`;
  if (!length) return "No place passes these filters.";
  if (!known) return `An unknown user, so these are popular places ${when}.`;
  if (query.suggest) return `${plural(length, "suggestion")} ${when}.`;
  return `The likeliest ${plural(length, "place")} ${when}.`;
}

async function checkIn(place) {
  if (!listed) return;
  const [query, isNewest] = [listed, takeTurn()];
  settle(null);
  byId("results-head").focus(); // the button is about to go, and the outcome appears here
  const checkin = { user_id: query.user_id, poi_id: place.poi_id, timestamp: timestampOf(query.at) };
  const outcome = await api.checkIn(checkin).catch((error) => error);
  if (outcome instanceof Error) {
    // With no answer, there is no telling whether it reached the disk.
    const verdict = outcome.status < 500 ? "was not recorded" : "may not have been recorded";
    say(byId("receipt"), null);
    say(byId("error"), `The check-in ${verdict}. ${outcome.message}`);
    if (isNewest()) settle(query);
    return;
  }
  if (isNewest()) {
    timeFrom = (lastCheckin) => hourAfter(query.at, lastCheckin);
    form.fill({ near: "" }); // the user is at that place now
  }
  const what = `${query.user_id} at ${placeName(place)}, ${query.at === NOW ? "just now" : inWords(query.at)}`;
  refresh({ receipt: `${outcome.accepted ? "Recorded" : "Already recorded"}: ${what}.` });
  watchStatus();
}

function highlight(index) {
  list.highlight(index);
  map.highlight(index);
}

async function start() {
  const ids = await api.findUsers("").catch(() => []); // the request that follows reports what is wrong
  if (userId !== null) return;
  form.offerUsers(ids);
  chooseUser(ids[0] ?? "guest");
}

form.listen({
  onUser: chooseUser,
  onTime: () => (timeFrom = null), // a time set by hand wins over one that is still to come
  onFilters: (waitMs) => refresh({ waitMs }),
});
map.listen({
  onPoint: highlight,
  onMarker: list.focus,
  onPosition({ latitude, longitude }) {
    form.fill({ near: `${latitude.toFixed(5)},${longitude.toFixed(5)}` });
    refresh();
  },
});
watchStatus();
start();
