// What to offer when a query names a user or a category that is not there.

import * as api from "./api.js";
import { byId } from "./dom.js";
import * as form from "./form.js";

const MOST = 12;

export async function usersLike(id, choose) {
  return (await api.findUsers(id).catch(() => [])).slice(0, MOST).map((each) => [each, () => choose(each)]);
}

/** A notice about the first category in the form that no public place has, or null. */
export async function aboutCategories(onChosen) {
  const known = await form.loadCategories();
  for (const id of ["category", "exclude_category"]) {
    const names = form.several(byId(id).value.trim());
    const wrong = names.find((name) => !known.some((each) => each.toLowerCase() === name.toLowerCase()));
    if (!wrong) continue;
    const alike = known.filter((each) => each.toLowerCase().includes(wrong.toLowerCase()));
    const choose = (right) => () => {
      form.fill({ [id]: names.map((name) => (name === wrong ? right : name)).join("; ") });
      onChosen();
    };
    const advice = alike.length ? "Choose one of these." : known.length ? "These are the largest." : "None has any.";
    const choices = (alike.length ? alike : known).slice(0, MOST).map((name) => [name, choose(name)]);
    return { error: `No public place has the category “${wrong}”. ${advice}`, choices };
  }
  return null;
}
