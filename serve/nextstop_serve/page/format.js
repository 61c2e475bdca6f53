// Figures and places, in words.

export const placeName = (place) => place.name ?? place.category ?? `Place ${place.poi_id}`;

export const count = (number) => number.toLocaleString("en");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

export function distance(km) {
  if (km < 0.9995) return `${Math.round(1000 * km)} m`;
  return `${km.toLocaleString("en", { maximumFractionDigits: km < 100 ? 1 : 0 })} km`;
}
