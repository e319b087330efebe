// The cards that any agent or hub can have: its view, its layers, its topics and its curves.

import { h } from "../dom.js";
import { count, plain, si } from "../format.js";
import { curveChart, measure } from "../measures.js";
import { card, empty, table } from "../widgets.js";

const MAX_LAYERS = 300;

const shapeText = (shape) => shape.join("×");

function numberText(value) {
  if (typeof value === "string") return value.replace("Infinity", "∞");
  if (typeof value === "boolean" || Number.isInteger(value)) return String(value);
  return Math.abs(value) < 1e-3 ? value.toExponential(2) : plain(value).replaceAll(",", "");
}

/** A bar parts the rows of an array with several axes. */
function valuesText({ shape, values, imaginary }) {
  const signed = (text) => (text.startsWith("-") ? text : `+${text}`);
  const texts = values.map((value, index) =>
    (index > 0 && index % shape.at(-1) === 0 ? "| " : "") + numberText(value) +
    (imaginary ? `${signed(numberText(imaginary[index]))}j` : "")
  );
  const whole = values.length === shape.reduce((size, length) => size * length, 1);
  return texts.join(" ") + (whole ? "" : " …");
}

export function viewCard({ arrays }, role) {
  const rows = Object.entries(arrays).map((
    [name, array],
  ) => [name, shapeText(array.shape), h("code", null, valuesText(array))]);
  const nothing = role === "hub" ? "A hub is given no view." : "It has been given nothing yet.";
  return card(
    "View",
    "what it was last given in lane 0; pause to hold it",
    rows.length ? table("View", ["Name", "Shape", "Values"], rows, 3) : empty(nothing),
  );
}

export function layersCard(modules) {
  const named = ([part, shape]) => `${part} ${shapeText(shape)}`.trim();
  const layerRow = ({ name, kind, shapes, parameters }) => [
    h("span.inner", null, name || "(itself)"),
    kind,
    h("span.shapes", null, Object.entries(shapes).map(named).join(", ")),
    count(parameters),
  ];
  const rows = modules.flatMap(({ name, kind, parameters, layers }) => [
    [name, kind, "", count(parameters)].map((text) => h("b", null, text)),
    ...layers.map(layerRow),
  ]);
  const heads = ["Name", "Kind", "Shapes", "Parameters"];
  const cut = rows.length > MAX_LAYERS ? `; the first ${MAX_LAYERS}` : "";
  return card(
    "Layers",
    `of the torch modules that it holds${cut}`,
    rows.length
      ? table("Layers", heads, rows.slice(0, MAX_LAYERS), 3)
      : empty("It holds no torch module."),
  );
}

export function topicsCard(topics) {
  const row = ({ name, learning, sent, received }) => [
    h(learning ? "b" : "span.muted", null, name),
    count(sent.messages_sent),
    si(sent.payload_bytes, "B"),
    count(sent.messages_dropped),
    count(received.messages_delivered),
    si(received.delivered_bytes, "B"),
  ];
  const heads = ["Topic", "Sent", "Bytes", "Dropped", "Received", "Bytes"];
  return card(
    "Topics",
    "messages and payload; the testbed's own are grey",
    table("Topics", heads, topics.map(row)),
  );
}

export function curveCards(curves) {
  const keys = Object.keys(curves).filter((key) => key !== "tick");
  if (!keys.length) return card("Curves", null, empty("It has logged nothing."));
  return keys.map((key) => card(measure(key).title, "its own curve", curveChart(curves, key)));
}
