// The routes under /v1. Every failure is an Error whose message can be shown, with a `status` that is 0 for no answer.

import { currentKey, replaceKey } from "./key.js";

const PATIENCE_MS = 30_000;

export const status = () => call("v1/status");

export const experiment = () => call("v1/experiment");

export const similar = async (poiId) => (await call(`v1/places/${segment(poiId)}/similar?k=5`)).places;

export const findUsers = async (prefix) => (await call(`v1/users?${new URLSearchParams({ prefix })}`)).users;

export const categories = async () => (await call("v1/categories")).categories.map(({ name }) => name);

export function recommendations(query) {
  const given = Object.entries(query).flatMap(([name, values]) => [values].flat().filter(Boolean).map((each) => [name, each]));
  return call(`v1/recommendations?${new URLSearchParams(given)}`);
}

/** The latest first; none for an unknown user. */
export async function checkinsOf(userId) {
  try {
    return (await call(`v1/users/${segment(userId)}`)).checkins;
  } catch (error) {
    if (error.status === 404) return [];
    throw error;
  }
}

export const checkIn = (checkin) => post("v1/checkins", { checkins: [checkin] });

export const remove = (checkin) => post("v1/checkins/remove", { checkins: [checkin] });

export const feedback = (report) => post("v1/feedback", { feedback: [report] });

// A browser reads the ids "." and ".." as steps in the path, escaped or not. The server trims the space.
const segment = (id) => encodeURIComponent(/^\.\.?$/.test(id) ? `${id} ` : id);

const post = (url, body) => call(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** For requests of one kind. Each call starts a turn, and returns a test of whether that is still the newest. */
export function turns() {
  let newest = 0;
  return () => {
    const mine = ++newest;
    return () => mine === newest;
  };
}

async function call(url, options = {}) {
  const key = currentKey();
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw Object.assign(new Error("The server does not answer."), { status: 0 });
  });
  if (response.status === 401 || (response.status === 403 && key)) {
    await replaceKey(key);
    return call(url, options);
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const detail = typeof body?.detail === "string" ? (body.rows?.[0].detail ?? body.detail) : `The server's answer (${response.status}) cannot be read.`;
  throw Object.assign(new Error(detail), { status: response.status });
}
