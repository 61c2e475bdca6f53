// Joins the form, the list and the map to the API.

import { aboutCategories, usersLike } from "./advice.js";
import * as api from "./api.js";
import { NOW, hourAfter, inWords, startingTime } from "./clock.js";
import { byId, say } from "./dom.js";
import * as form from "./form.js";
import { plural } from "./format.js";
import * as list from "./list.js";
import * as map from "./map.js";
import { notify } from "./notice.js";
import { watchStatus } from "./status.js";
import * as writes from "./writes.js";

const PATH_LENGTH = 6;
const [takeTurn, takeSimilarTurn] = [api.turns(), api.turns()];
let userId = null; // the one chosen, whose answer may still be on its way
let shown = {}; // `userId`, `checkins`, `query` and `answer` of the list, and `failed` if the server was not to be had
let isSettled = false; // false while the list is not an answer to what the form says, or a write is under way
let served = null; // what was last heard of the runs and the places
let timeFrom = null; // sets the time from the user's last check-in, as soon as that is known

function chooseUser(id) {
  if (id === userId && isSettled) return;
  if (id !== userId) [userId, timeFrom] = [id, startingTime];
  form.fill({ user: id, near: "", near_km: "" });
  refresh();
}

function settle(value) {
  isSettled = value;
  list.setBusy(!value);
}

/** With `byItself`, it follows a change on the server, and leaves standing what the page has said of a write. */
async function refresh({ waitMs = 0, notice = {}, byItself = false } = {}) {
  if (userId === null) return;
  const isNewest = takeTurn();
  settle(false);
  await new Promise((resolve) => setTimeout(resolve, waitMs));
  if (!isNewest()) return;
  const next = { userId, checkins: [] };
  let problem = null;
  try {
    next.checkins = await api.checkinsOf(userId);
    if (!isNewest()) return;
    if (timeFrom) form.fill({ at: timeFrom(next.checkins[0]) });
    timeFrom = null;
    next.query = { user_id: userId, ...form.filters() };
    next.answer = await api.recommendations(next.query);
  } catch (error) {
    next.failed = error.status === 0 || error.status >= 500;
    problem = { error: error.message };
  }
  if (next.query && !next.failed && !next.answer?.recommendations.length) problem = (await aboutCategories(refresh)) ?? problem;
  const choices = next.answer?.known_user === false ? await usersLike(userId, chooseUser) : [];
  if (!isNewest()) return;
  form.remember(userId);
  if (!byItself || problem || !shown.answer) notify({ choices, ...problem, ...notice });
  show(next, byItself);
  if (byItself || notice.receipt) list.steady();
}

/** Without an answer the list is emptied: the old one would pass for an answer to what the form says. */
function show(next, byItself) {
  const { checkins, query, answer } = next;
  const recommendations = answer?.recommendations ?? [];
  const [path, earlier] = [checkins.slice(0, PATH_LENGTH), checkins.slice(PATH_LENGTH)];
  const [latitude, longitude] = answer && query.near ? query.near.split(",").map(Number) : [];
  const origin = Number.isFinite(latitude + longitude) ? { latitude, longitude } : checkins[0];
  const handlers = { onPoint: highlight, onLocate: map.centreOn, onCheckIn: checkIn, onSimilar: showSimilar };
  say(byId("results-title"), `Where next for ${userId}`);
  say(byId("summary"), answer && summary(query, answer));
  takeSimilarTurn();
  list.showRecommendations(recommendations, { ...handlers, onFeedback: answer?.list_id && feedback }, { byItself });
  list.showPath(path);
  const scene = { path, earlier, origin, radiusKm: answer && query.radius_km, recommendations, similar: [] };
  map.show(scene, { refit: userId !== shown.userId });
  highlight(null);
  shown = next;
  settle(true);
}

function summary(query, { known_user: known, model_version: model, recommendations: { length } }) {
  const when = `${query.at === NOW ? "right now" : `on ${inWords(query.at, { year: true })}`}, by ${model}`;
  if (!length) return "No place passes these filters.";
  if (!known) return `An unknown user, so these are popular places ${when}.`;
  if (query.suggest) return `${plural(length, "suggestion")} ${when}.`;
  return `The likeliest ${plural(length, "place")} ${when}.`;
}

/** Ask again if the server is back, or has news of the runs, the places or this user. Others' check-ins matter little. */
async function follow({ run, challenger, places }) {
  if (userId === null) return start();
  const [before, now] = [shown, JSON.stringify([run, challenger, places])];
  const checkins = isSettled && (await api.checkinsOf(userId).catch(() => null));
  if (!checkins || !isSettled || shown !== before) return;
  const hasMoved = JSON.stringify(checkins) !== JSON.stringify(shown.checkins);
  const isOvertaken = shown.query?.at && checkins[0]?.timestamp.slice(0, 16) >= shown.query.at;
  if (hasMoved && isOvertaken) timeFrom = startingTime;
  if (hasMoved || shown.failed || now !== (served ?? now)) refresh({ byItself: true });
  served = now;
}

async function checkIn(place, isNewUser = false) {
  if (!isSettled) return;
  const { query, answer } = shown;
  byId("results-head").focus(); // the button is about to go, and the outcome appears here
  if (!answer.known_user && !isNewUser) {
    const choices = [...(await usersLike(query.user_id, chooseUser)), ["Check in as a new user", () => checkIn(place, true)]];
    return notify({ error: `There is no user “${query.user_id}” yet. Whom do you mean?`, choices });
  }
  await writing(() => writes.checkIn(query, place, (notice, moved) => afterWrite(query, notice, moved)));
}

async function feedback(place, outcome, button) {
  const { query, answer } = shown;
  if (!isSettled) return;
  const isStored = await writing(() => writes.feedback(answer, place, outcome, (notice) => afterWrite(query, notice)));
  if (isStored) button?.setAttribute("aria-pressed", true);
}

async function writing(write) {
  const isNewest = takeTurn();
  settle(false);
  const outcome = await write();
  if (isNewest()) settle(true);
  return outcome;
}

/** The time moves on `after` a check-in, and `back` when that is undone, unless the form has changed meanwhile. */
function afterWrite(query, notice, { after, back } = {}) {
  if (query.user_id === userId && back !== undefined) form.fill({ at: back });
  if (query.user_id === userId && after !== undefined && byId("at").value === query.at) {
    timeFrom = (lastCheckin) => hourAfter(after, lastCheckin);
    form.fill({ near: "", near_km: "" }); // the user is at that place now
  }
  refresh({ notice });
  watchStatus();
}

async function showSimilar(index, place) {
  const isNewest = takeSimilarTurn();
  const found = index === null ? [] : await api.similar(place.poi_id).catch((error) => error);
  if (!isNewest()) return;
  const similar = found instanceof Error ? [] : found;
  list.showSimilar(index, similar, found.message);
  map.show({ similar });
}

function highlight(index) {
  list.highlight(index);
  map.highlight(index);
}

/** Show the view that the URL names, or else the first user. */
async function start() {
  const [named, hasTime] = form.recall();
  const ids = named ? [named] : await api.findUsers("").catch(() => null); // the next status tries again
  if (!ids || (!named && userId !== null)) return;
  [userId, timeFrom] = [ids[0] ?? "guest", hasTime ? null : startingTime];
  form.offerUsers(ids);
  form.fill({ user: userId });
  refresh();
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
addEventListener("hashchange", () => {
  userId = null;
  start();
});
watchStatus(follow);
