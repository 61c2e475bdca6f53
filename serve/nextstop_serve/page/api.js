// The routes under /v1. Every failure is an Error whose message can be shown.

import { currentKey, replaceKey } from "./key.js";

const PATIENCE_MS = 30_000;

export const status = () => call("v1/status");

export const findUsers = async (prefix) => (await call(`v1/users?${new URLSearchParams({ prefix })}`)).users;

export const categories = async () => (await call("v1/categories")).categories.map(({ name }) => name);

export function recommendations(query) {
  const given = Object.entries(query).filter(([, value]) => value);
  return call(`v1/recommendations?${new URLSearchParams(given)}`);
}

/** The latest first; none for an unknown user. */
export async function checkinsOf(userId) {
  // A browser reads the ids "." and ".." as steps in the path, escaped or not. The server trims the space.
  const segment = encodeURIComponent(/^\.\.?$/.test(userId) ? `${userId} ` : userId);
  try {
    return (await call(`v1/users/${segment}`)).checkins;
  } catch (error) {
    if (error.status === 404) return [];
    throw error;
  }
}

export const checkIn = (checkin) =>
  call("v1/checkins", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ checkins: [checkin] }),
  });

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
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) {
    await replaceKey(key);
    return call(url, options);
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const detail = typeof body?.detail === "string" ? body.detail : `The server's answer (${response.status}) cannot be read.`;
  throw Object.assign(new Error(detail), { status: response.status });
}
