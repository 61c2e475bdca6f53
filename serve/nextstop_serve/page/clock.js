// Times on the user's clock: "2025-01-27T09:30", with no offset. The browser's own time zone plays no part.

/** The server knows what the user's clock says now, daylight saving included; the page does not. */
export const NOW = "";

const HOUR_MS = 3_600_000;
const FRESH_MS = 24 * HOUR_MS;
const DAY = { timeZone: "UTC", weekday: "short", day: "numeric", month: "short" };

const asUtcMs = (time) => Date.parse(`${time.slice(0, 16)}Z`);

/** Where to start for a user: now if their data is fresh, else just after it ends. */
export function startingTime(lastCheckin) {
  if (!lastCheckin || Date.now() - Date.parse(lastCheckin.timestamp) < FRESH_MS) return NOW;
  return hourAfter(lastCheckin.timestamp, lastCheckin);
}

/** An hour on, but no later than now. The last check-in says how far the user's clock is from UTC. */
export function hourAfter(time, lastCheckin) {
  if (time === NOW || !lastCheckin) return NOW;
  const later = new Date(asUtcMs(time) + HOUR_MS).toISOString().slice(0, 16);
  const [offset] = lastCheckin.timestamp.match(/[+-]\d\d:\d\d/);
  return Date.parse(later + offset) < Date.now() ? later : NOW;
}

export const timestampOf = (time) => (time === NOW ? new Date().toISOString() : time);

export function inWords(time, { year = false } = {}) {
  const day = new Date(asUtcMs(time)).toLocaleDateString("en-GB", year ? { ...DAY, year: "numeric" } : DAY);
  return `${day.replace(",", "")}, ${time.slice(11, 16)}`;
}
