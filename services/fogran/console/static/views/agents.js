// One agent or hub: whichever it has of a view, modules, topics, curves, a cache, a replay buffer
// and Q-values.

import { call, page, redraw } from "../api.js";
import { h } from "../dom.js";
import { count, fixed, percent, plain, si, words } from "../format.js";
import { supplied } from "../problem.js";
import { bars, card, empty, facts, table } from "../widgets.js";
import { curveCards, layersCard, topicsCard, viewCard } from "./inspection.js";

const MAX_ACTIONS = 8;
const MAX_FILES = 200;
const TYPING_PAUSE_MS = 200;
let agent = {}; // {name, glance, error, observation, edition, answer, refusal}
let typing;

const learners = () => page.status.nodes.filter(({ role }) => role !== "service");
const chosen = (name) => learners().find((node) => node.name === name) ?? learners()[0];

export async function refreshAgent(subject) {
  const { name } = chosen(subject);
  if (agent.name !== name) agent = { name, edition: 0 };
  const mine = agent;
  if (mine.asking) return;
  mine.asking = true;
  try {
    Object.assign(mine, { glance: await call(`glance/${name}`), error: null });
    if (!mine.observation && mine.glance.model?.observation) takeLatest(mine);
  } catch (error) {
    mine.error = error.message;
  }
  mine.asking = false;
  redraw();
}

function takeLatest(mine) {
  // Seven digits hold a float32, and inputs can be as small as a channel's gain.
  mine.observation = mine.glance.model.observation.map((value) => Number(value.toPrecision(7)));
  mine.edition += 1;
  askQValues(mine);
}

async function askQValues(mine) {
  const observation = (mine.asked = [...mine.observation]);
  const result = observation.some(isNaN)
    ? { refusal: "every input needs a number" }
    : await call(`nodes/${mine.name}/q-values`, { observation }).then(
      (answer) => ({ answer, refusal: null }),
      (error) => ({ refusal: error.message }),
    );
  if (mine.asked === observation) Object.assign(mine, result);
  redraw();
}

export function agents(subject) {
  const node = chosen(subject);
  const chip = ({ name, alive }) =>
    h("a.chip", {
      href: `#agents/${name}`,
      "aria-current": name === node.name && "true",
      class: !alive && "down",
    }, name);
  const { glance, error } = agent.name === node.name ? agent : {};
  return [
    h("div.chips", null, learners().map(chip)),
    error || !glance
      ? empty(error ? `No answer: ${error}.` : `Asking ${node.name}…`)
      : panel(node, glance),
  ];
}

function panel(node, glance) {
  const { view, modules, topics, curves, model, cache: cached, replay: buffer } = glance;
  const row = (selector, ...cards) => h(selector, { key: node.name }, cards);
  return [
    row(
      modules ? "div.panel" : "div.panel.pair",
      summary(node, glance),
      modules && layersCard(modules),
      topicsCard(topics),
    ),
    row("div.multiples", curveCards(curves)),
    row("div.long", view && viewCard(view, node.role)),
    row("div.panel.pair", cached && cache(cached), buffer && replay(node.name, buffer)),
    row("div.long", model?.features.length > 0 && qValues(model)),
    row("div.long", buffer && samples(buffer, model?.actions ?? [])),
  ];
}

function summary(node, { node: brief, model, modules, trouble }) {
  return card(
    "Model",
    supplied("label", node) ?? node.name,
    facts([
      ["Algorithm", node.algorithm],
      ["Role", node.role],
      model?.layers.length > 0 && !modules?.length && ["Layers", model.layers.join(" → ")],
      model && ["Parameters", count(model.parameters)],
      ["Updates", count(brief.updates)],
      brief.loss !== null && ["Loss", plain(brief.loss)],
      brief.exploration !== null && ["Exploration", percent(brief.exploration)],
    ].filter(Boolean)),
    trouble && h("p.muted", null, `${trouble}. Its topics and curves are the emulator's records.`),
  );
}

function cache({ capacity, policy, files, deliveries }) {
  const most = [...files].sort((a, b) => b.hits - a.hits).slice(0, MAX_FILES);
  const rows = most.map((
    file,
  ) => [file.file, file.sha256.slice(0, 10), si(file.size_bytes, "B"), count(file.hits)]);
  return card(
    "Cache",
    `${count(files.length)} of ${count(capacity)} files, ${policy} policy` +
      (most.length < files.length ? `; the ${most.length} with most hits` : ""),
    table("Cached files", ["Index", "SHA-256", "Size", "Hits"], rows, 2),
    h(
      "p.muted",
      null,
      "Delivered: ",
      Object.entries(deliveries).map(([how, number]) => `${count(number)} ${words(how)}`).join(
        ", ",
      ),
    ),
  );
}

function replay(name, { size, own, received }) {
  const row = (
    label,
    number,
    stressed,
  ) => [label, number, `${count(number)} · ${percent(number / size)}`, stressed];
  const peers = Object.entries(received).map(([peer, number]) => row(peer, number));
  return card(
    "Replay",
    `${count(size)} tuples from ${peers.length + 1} node${peers.length ? "s" : ""}`,
    bars([row(`${name} (own)`, own, true), ...peers]),
  );
}

function qValues({ features }) {
  const mine = agent;
  if (!mine.observation) {
    return card("Q-values", null, empty("This agent has observed nothing yet."));
  }
  const input = (feature, index) => {
    const oninput = ({ target }) => {
      mine.observation[index] = target.valueAsNumber;
      clearTimeout(typing);
      typing = setTimeout(askQValues, TYPING_PAUSE_MS, mine);
    };
    const draw = (element) => {
      if (element.dataset.edition === String(mine.edition)) return;
      element.dataset.edition = mine.edition;
      element.value = mine.observation[index];
    };
    return h(
      "label",
      { title: feature },
      h("span", null, words(feature)),
      h("input", { type: "number", step: "any", oninput, draw }),
    );
  };
  const { actions = [], q_values: values, best, has_choice: hasChoice } = mine.answer ?? {};
  const rows = actions.map((
    action,
    index,
  ) => [action, values[index], fixed(values[index], 3), action === best]);
  const many = rows.length > MAX_ACTIONS;
  return card(
    "Q-values",
    "for an observation of lane 0; edit any input",
    h(
      "div.probe",
      null,
      h("div.inputs", null, features.map(input)),
      h(
        "div.verdict",
        null,
        mine.refusal ? h("p.bad", null, `No values: ${mine.refusal}.`) : h(
          "div",
          null,
          best && h("p", null, "Best action: ", h("b", { id: "best" }, best)),
          bars(
            many ? rows.sort((a, b) => b[1] - a[1]).slice(0, MAX_ACTIONS) : rows,
          ),
          hasChoice === false &&
            h("p.muted", null, "Not a candidate: it votes no, whatever these values."),
          many && h("p.muted", null, `The best ${MAX_ACTIONS} of ${count(rows.length)}.`),
        ),
        h(
          "div.buttons",
          null,
          h("button", { onclick: () => askQValues(mine) }, "Ask again"),
          h("button", { onclick: () => takeLatest(mine) }, "Latest observation"),
        ),
      ),
    ),
  );
}

function samples({ samples }, actions) {
  const keys = Object.keys(samples[0] ?? {});
  const vectors = keys.filter((key) => Array.isArray(samples[0][key]));
  const columns = [...keys.filter((key) => !vectors.includes(key)), ...vectors];
  const cell = (key, value) => {
    if (Array.isArray(value)) {
      return h(
        "code",
        null,
        value.map((each) => fixed(each).padStart(5)).join(" "),
      );
    }
    return key === "action"
      ? actions[value] ?? value
      : typeof value === "number"
      ? plain(value)
      : String(value);
  };
  const rows = samples.map((sample) => columns.map((key) => cell(key, sample[key])));
  return card(
    "Newest tuples",
    null,
    rows.length ? table("Newest tuples", columns.map(words), rows, Infinity) : empty("None yet."),
  );
}
