// Ask the console for a glance, draw the chosen view, wait, and ask again. A page that is hidden
// or stalled asks for nothing, and each glance is whole, so there is nothing to catch up on.

import { call, page } from "./api.js";
import { dropUnusedCharts } from "./charts.js";
import { h, patch } from "./dom.js";
import { alerts, applyTheme, header, tabs } from "./frame.js";
import { loadProblem } from "./problem.js";
import { agents, refreshAgent } from "./views/agents.js";
import { controls } from "./views/controls.js";
import { learning } from "./views/learning.js";
import { network } from "./views/network.js";
import { overhead } from "./views/overhead.js";
import { overview } from "./views/overview.js";

const VIEWS = { overview, network, learning, overhead, agents, controls };
const RETRY_S = 1;
let timer;
let asked = 0;

/** The address is #view or #view/subject. */
function route() {
  const [name, subject] = location.hash.slice(1).split("/");
  return { name: Object.hasOwn(VIEWS, name) ? name : "overview", subject };
}

function draw() {
  const { name, subject } = route();
  const fill = (selector, children) => patch(document.querySelector(selector), children);
  document.title = page.status?.run ? `${page.status.scenario} · fogran` : "fogran";
  document.body.classList.toggle("stale", !page.connected || page.status?.state === "unreachable");
  fill("header", header());
  fill("nav", tabs(Object.keys(VIEWS), name));
  fill("#notice", page.notice && h("p", { class: page.notice.failed && "bad" }, page.notice.text));
  fill(
    "main",
    page.figures
      ? h("div.view", { key: name, id: `${name}-view` }, VIEWS[name](subject))
      : h("p.empty", null, "Waiting for the testbed to start…"),
  );
  fill("#alerts", alerts()); // last, since the problem's view may have failed just now
  dropUnusedCharts();
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++asked;
  if (document.hidden) return;
  const glance = await call("glance").catch(() => null);
  if (glance?.figures) await loadProblem(glance.status.problem, glance.figures.problem.files);
  if (mine !== asked) return;
  page.connected = Boolean(glance);
  // A console that has just started knows nothing of the run; the page still does.
  if (glance?.status.run || !page.figures) page.status = glance?.status ?? page.status;
  else if (glance) page.status = { ...page.status, state: "unreachable", error: null };
  page.figures = glance?.figures ?? page.figures;
  timer = setTimeout(refresh, 1000 * (glance?.refresh_s ?? RETRY_S));
  draw();
  if (glance?.figures && route().name === "agents") refreshAgent(route().subject);
}

page.addEventListener("redraw", draw);
page.addEventListener("refresh", refresh);
document.addEventListener("visibilitychange", refresh);
window.addEventListener("hashchange", draw);
window.addEventListener("hashchange", refresh);
applyTheme();
draw();
refresh();
