// The problem's own part of the dashboard: the module view.js of its package, if it has one.

import { page } from "./api.js";
import { h } from "./dom.js";

let loaded; // {name, ready}
let view;

/** Fetch the view once. Until it has come, there is nothing to draw. */
export function loadProblem(name, files) {
  // A page cannot unload modules or styles, so a run of another problem needs a fresh one.
  if (loaded && loaded.name !== name) location.reload();
  loaded ??= { name, ready: fetchView(files) };
  return loaded.ready;
}

async function fetchView(files) {
  if (files.includes("view.css")) {
    const sheet = { rel: "stylesheet", href: "problem/view.css" };
    document.head.append(Object.assign(document.createElement("link"), sheet));
  }
  if (!files.includes("view.js")) return;
  try {
    view = await import("../problem/view.js");
  } catch (error) {
    page.problemFault = error.message;
  }
}

/** What one of the view's functions gives; undefined if there is no such function, or it fails. */
export function supplied(name, ...given) {
  try {
    return view?.[name]?.(...given);
  } catch (error) {
    page.problemFault = `${name}: ${error.message}`;
  }
}

export const notes = () => page.figures.world.layout.notes.map((note) => h("p.muted", null, note));
