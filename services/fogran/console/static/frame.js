// What surrounds every view: the run's state, the clock's controls, warnings and tabs.

import { control, page, redraw } from "./api.js";
import { h } from "./dom.js";
import { count, percent, si } from "./format.js";
import { describe } from "./marks.js";
import { options, segmented } from "./widgets.js";

const PACES_HZ = [0, 1, 5, 20, 100, 500];
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let theme = localStorage.getItem("theme");

export function applyTheme() {
  document.documentElement.dataset.theme = theme ?? (prefersDark.matches ? "dark" : "light");
}

function chooseTheme(chosen) {
  theme = chosen;
  applyTheme();
  redraw();
}

prefersDark.onchange = () => chooseTheme(theme);

export const controllable = () =>
  page.connected && ["training", "serving"].includes(page.status.state);

export function header() {
  const { status } = page;
  const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  const switchTheme = () => {
    localStorage.setItem("theme", other);
    chooseTheme(other);
  };
  return [
    h("h1", null, h("img", { src: "static/icon.svg", alt: "" }), "fogran"),
    h("span.scenario", { title: status?.run && `Run folder: ${status.run}` }, status?.scenario),
    h("div.clock", null, status && clock(status)),
    h("div.buttons", null, status?.run && clockControls(status)),
    h("button", { onclick: switchTheme, "aria-label": `Use the ${other} theme` }, "◐"),
  ];
}

function clock(status) {
  const { step, planned_ticks: planned } = status;
  const paused = status.paused && controllable();
  const state = page.connected ? (paused ? "paused" : status.state) : "offline";
  const training = step < planned;
  return [
    h("span.pill", { id: "state", class: state }, state),
    training && h("progress", { value: step, max: planned, "aria-label": "Training" }),
    status.run &&
    h(
      "span.muted",
      null,
      training && `${percent(step / planned)} · `,
      "tick ",
      h("b", { id: "tick" }, count(step)),
      !training && step > planned && `, trained until ${count(planned)}`,
      controllable() && !paused && ` · ${si(status.ticks_per_s * status.lanes)} steps/s`,
    ),
  ];
}

function clockControls({ paused, pace_hz: pace }) {
  const disabled = !controllable();
  const [path, label, done] = paused
    ? ["resume", "Resume", "Resumed"]
    : ["pause", "Pause", "Paused"];
  const paces = [...new Set([...PACES_HZ, pace])].sort((a, b) => a - b);
  const setPace = async ({ target }) => {
    await control("pace", { ticks_per_s: +target.value }, "Pace set");
    delete target.dataset.chosen; // show the run's pace again, also if the change was refused
  };
  return [
    h("button.primary", { disabled, onclick: () => control(path, {}, done) }, label),
    h("button", { disabled, onclick: () => control("step", {}, "Played one tick") }, "Step"),
    h("select", {
      "aria-label": "Pace",
      disabled,
      onchange: setPace,
      draw: options(
        paces,
        pace,
        (hz) => (hz ? `${hz} tick${hz === 1 ? "" : "s"}/s` : "Full speed"),
      ),
    }),
    h("a.button", { href: "api/v1/download", download: true }, "Download run"),
  ];
}

export function alerts() {
  const { status, figures } = page;
  const alert = (level, title, text) => h(`p.alert.${level}`, null, h("b", null, title), " ", text);
  if (!page.connected) {
    return alert("bad", "The console is down.", "These figures are old. Trying again…");
  }
  if (!status) return null;
  if (status.state === "unreachable") {
    return alert("bad", "The emulator is down.", "These figures are old. Trying again…");
  }
  const starting = status.state === "starting";
  const down = starting ? [] : status.nodes.filter((node) => !node.alive).map((node) => node.name);
  const faults = (figures?.history.happenings ?? []).filter(({ origin }) => origin === "real");
  const first = faults[0] && `${describe(faults[0])} at tick ${count(faults[0].event.tick)}`;
  const more = faults.length > 1 ? `, and ${faults.length - 1} more` : "";
  return [
    status.error && alert("bad", "The run has failed.", status.error),
    down.length > 0 && alert("bad", `${down.join(", ")} ${down.length > 1 ? "are" : "is"} down.`),
    page.problemFault && alert("warning", "The problem's own view failed.", page.problemFault),
    status.waiting_for.length > 0 && alert("warning", "Waiting for", status.waiting_for.join(", ")),
    status.damaged &&
    alert(
      "warning",
      "This run is damaged.",
      `A real fault touched it${first ? `: ${first}${more}` : ""}. ` +
        (figures?.results_damaged === false
          ? "The saved results are from before."
          : "Its results are not a clean run's."),
    ),
  ];
}

export function tabs(names, chosen) {
  const { status } = page;
  const capital = (name) => name[0].toUpperCase() + name.slice(1);
  const up = status?.nodes.filter((node) => node.alive).length;
  const charted = ["overview", "learning", "overhead", "agents"].includes(chosen);
  const setSpan = (span) => (page.trainingOnly = span === "Training");
  return [
    names.map((name) =>
      h("a.tab", { href: `#${name}`, "aria-current": name === chosen && "page" }, capital(name))
    ),
    h(
      "div.aside",
      null,
      h(
        "span",
        null,
        charted && status?.step > status?.planned_ticks &&
          segmented(
            "Span of the charts",
            ["Whole run", "Training"],
            page.trainingOnly ? "Training" : "Whole run",
            setSpan,
          ),
      ),
      page.connected && status?.run && status.state !== "unreachable" &&
        h("a", { href: "#controls" }, `${up} of ${status.nodes.length} nodes up`),
      h("a", { href: "docs" }, "REST API"),
    ),
  ];
}
