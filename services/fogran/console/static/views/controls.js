// Changing the network while it runs, its nodes, and the log of what has happened.

import { control, page, tell } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { controllable } from "../frame.js";
import { linkMap, nameOf, pairs } from "../map.js";
import { marks } from "../marks.js";
import { card, empty, following, options, table } from "../widgets.js";

const MAX_LOG_LINES = 200;
// Each is [setting, label, SI units in one of the label's].
const LINK_FIELDS = [
  ["rate_bps", "Rate, Mb/s", 1e6],
  ["delay_s", "Delay, ms", 1e-3],
  ["jitter_s", "Jitter, ms", 1e-3],
  ["loss", "Loss, %", 1e-2],
  ["burst", "Loss burst", 1],
  ["queue_bytes", "Queue, kB", 1e3],
];
const EXCHANGE_FIELDS = [
  ["fraction", "Share sent, %", 1e-2],
  ["budget_bps", "Budget, kb/s", 1e3],
  ["weights_ticks", "Ticks per model", 1],
];

const tidy = (value) => Number(value.toPrecision(12)); // without the noise of binary fractions

export function controls(subject) {
  const links = pairs();
  const pair = links.find(({ id }) => id === subject) ?? links[0];
  const forms = [pair && linkCard(links, pair), page.status.exchange && exchangeCard()].filter(
    Boolean,
  );
  return h(
    "div.desk",
    null,
    pair && card("Links", "choose one", linkMap(pair.id)),
    forms.length > 0 && h("div.forms", null, forms),
    pair ? h("div.stack", null, log(), nodes()) : [log(), nodes()],
  );
}

function numberFields(fields, current) {
  return fields.map(([name, label, size]) =>
    h(
      "label",
      null,
      label,
      h("input", {
        name,
        type: "number",
        step: "any",
        min: 0,
        required: true,
        draw: following(tidy(current[name] / size)),
      }),
    )
  );
}

/** The form's numbers that differ from the current ones, in SI units. */
function changedNumbers(form, fields, current) {
  const read = ([name, , size]) => [name, tidy(form.elements[name].valueAsNumber * size)];
  return Object.fromEntries(
    fields.map(read).filter(([name, value]) => value !== tidy(current[name])),
  );
}

function submitting(path, subject, changes, done) {
  return (event) => {
    event.preventDefault();
    const change = changes(event.target);
    if (Object.keys(change).length) control(path, { ...subject, ...change }, done);
    else tell({ text: "These are the present settings." });
  };
}

function partitioned(a, b) {
  const { step } = page.status;
  return page.figures.history.happenings.some(({ event: { kind, tick, until, faps } }) =>
    kind === "partition" && tick <= step && step < (until ?? Infinity) &&
    faps.includes(a) !== faps.includes(b)
  );
}

function linkCard(links, { id, a, b, cut }) {
  const from = (one, other) =>
    page.status.links.find(({ source, target }) => source === one && target === other);
  const [link, back] = [from(a, b), from(b, a)].filter(Boolean);
  const uneven = back && LINK_FIELDS.some(([name]) => link[name] !== back[name]);
  const ends = { source: link.source, target: link.target };
  const disabled = !controllable();
  const parted = partitioned(a, b);
  const onchange = ({ target }) => (location.hash = `controls/${target.value}`);
  const titles = new Map(links.map((each) => [each.id, each.title]));
  const toggle = () =>
    control("links", { ...ends, up: cut > 0 }, cut ? "Link restored" : "Link cut");
  const onsubmit = submitting(
    "links",
    ends,
    (form) => changedNumbers(form, LINK_FIELDS, link),
    "Link changed",
  );
  return card(
    "Link",
    "changes apply both ways",
    h(
      "div.buttons",
      null,
      h("select", {
        "aria-label": "Link",
        onchange,
        draw: options([...titles.keys()], id, (each) => titles.get(each)),
      }),
      h(
        "button",
        { disabled: disabled || parted, class: !cut && "danger", onclick: toggle },
        parted ? "Cut by a partition" : cut ? "Restore link" : "Cut link",
      ),
    ),
    h(
      "form",
      { key: id, onsubmit },
      numberFields(LINK_FIELDS, link),
      h("button.primary", { disabled }, "Change link"),
    ),
    uneven &&
      h("p.muted", null, `These are from ${nameOf(a)} to ${nameOf(b)}. The way back differs.`),
  );
}

function exchangeCard() {
  const { exchange } = page.status;
  const { strategies = [exchange.strategy], codecs = [exchange.codec] } =
    page.figures.world.layout;
  const choice = (name, label, values) =>
    h(
      "label",
      null,
      label,
      h("select", { name, "aria-label": label, draw: options(values, exchange[name]) }),
    );
  const changes = (form) => {
    const change = changedNumbers(form, EXCHANGE_FIELDS, exchange);
    for (const name of ["strategy", "codec"]) {
      if (form.elements[name].value !== exchange[name]) change[name] = form.elements[name].value;
    }
    return change;
  };
  const onsubmit = submitting("exchange", {}, changes, "Exchange changed");
  return card(
    "Exchange",
    "of tuples or weights",
    h(
      "form",
      { onsubmit },
      choice("strategy", "Strategy", strategies),
      choice("codec", "Codec", codecs),
      h("span"),
      numberFields(EXCHANGE_FIELDS, exchange),
      h("button.primary", { disabled: !controllable() }, "Change exchange"),
    ),
    h(
      "p.muted",
      null,
      "The share is for random and td-error, the budget for budget, and the ticks for weights.",
    ),
  );
}

function log() {
  const row = ({ tick, until, text, origin, detail }) => [
    count(tick) + (until === undefined ? "" : `–${until === Infinity ? "" : count(until)}`),
    h("span", { class: origin === "real" && "bad" }, text, detail && ` (${detail})`),
    origin,
  ];
  const rows = marks().slice(-MAX_LOG_LINES).reverse().map(row);
  return card(
    "Events",
    "newest first; each is a mark on the charts",
    rows.length ? table("Events", ["Tick", "Event", "Origin"], rows, 3) : empty("Nothing yet."),
  );
}

function nodes() {
  const row = (
    { name, alive, pid },
  ) => [name, h("span", { class: !alive && "bad" }, alive ? "up" : "down"), pid];
  return card(
    "Nodes",
    null,
    table("Nodes", ["Node", "State", "Process"], page.status.nodes.map(row), 2),
  );
}
