// Curves over the run, drawn by Chart.js. Lines are named where they end, so that no reader
// needs to match colours.

import { page } from "./api.js";
import { colour, FAMILY, marginFor, paintLabels, paintMarks, shortened } from "./chart-notes.js";
import { h } from "./dom.js";
import { count, plain, si } from "./format.js";
import { marks } from "./marks.js";
import { empty } from "./widgets.js";

const charts = new Map(); // by the element that holds each: {chart, spec, drawn}

/** One column of a history table as points. */
export function points(table, key) {
  return (table[key] ?? []).map((y, index) => ({ x: table.tick[index], y: y ?? NaN }));
}

/** A moving mean over about a thirtieth of the points, or the points as they are if few. */
function smoothed(raw) {
  const reach = Math.floor(raw.length / 60);
  return raw.map(({ x, y }, index) => {
    const side = Math.min(reach, index);
    const near = raw.slice(index - side, index + side + 1).filter((point) => !isNaN(point.y));
    return { x, y: isNaN(y) ? y : near.reduce((total, point) => total + point.y, 0) / near.length };
  });
}

/**
 * lines: {label, points, colour, dash, smooth, unnamed}; levels: {label, value, colour};
 * format: of a value; axis: of the axis's values; log: a logarithmic axis, on which 0 is a gap;
 * close: the axis need not start at zero.
 */
export function chart(title, spec) {
  const { step, planned_ticks: planned } = page.status;
  const end = Math.max(page.trainingOnly ? Math.min(step, planned) : step, 1);
  const lines = spec.lines
    .map((line) => ({ ...line, points: line.points.filter(({ x }) => x <= end) }))
    .filter((line) => line.points.some(({ y }) => (spec.log ? y > 0 : !isNaN(y))));
  const whole = { format: plain, levels: [], ...spec, title, lines, end };
  whole.marks = marks().filter(({ tick }) => tick <= end);
  if (!lines.length) return empty(spec.nothing ?? "No points yet.");
  return h("div.chart", { draw: (holder) => show(holder, whole) });
}

export function dropUnusedCharts() {
  for (const [holder, { chart }] of charts) {
    if (holder.isConnected) continue;
    chart.destroy();
    charts.delete(holder);
  }
}

function show(holder, spec) {
  const drawn = JSON.stringify([spec, colour("text")]);
  if (charts.get(holder)?.drawn === drawn) return;
  const chart = charts.get(holder)?.chart ?? create(holder);
  const datasets = datasetsOf(spec);
  spec.labels = labelsOf(spec, datasets);
  charts.set(holder, { chart, spec, drawn });
  chart.data.datasets = datasets.map((set, index) =>
    Object.assign(chart.data.datasets[index] ?? {}, set)
  );
  chart.options = optionsOf(spec, marginFor(chart.ctx, spec.labels));
  const said = [...spec.labels, ...spec.marks.slice(-20)].map(({ text }) => text);
  chart.canvas.setAttribute("aria-label", `${spec.title}: ${said.join("; ")}`);
  chart.update();
}

function create(holder) {
  const canvas = holder.appendChild(document.createElement("canvas"));
  canvas.setAttribute("role", "img");
  const withSpec = (paint) => (chart) => {
    const spec = charts.get(holder)?.spec;
    if (!spec || !chart.scales.x) return;
    chart.ctx.save();
    paint(chart, spec);
    chart.ctx.restore();
  };
  const notes = {
    id: "notes",
    beforeDatasetsDraw: withSpec(paintMarks),
    afterDatasetsDraw: withSpec(paintLabels),
  };
  const options = { animation: false, maintainAspectRatio: false };
  return new Chart(canvas, { type: "line", data: { datasets: [] }, options, plugins: [notes] });
}

function datasetsOf({ lines, levels, end, log }) {
  // Zeros become gaps only here, after they have counted in moving means and in the last value.
  const set = (role, label, points, borderColor, borderWidth, borderDash = []) => {
    const data = points.map(({ x, y }) => ({ x, y: log && !(y > 0) ? NaN : y }));
    const alone = (index) => isNaN(data[index - 1]?.y) && isNaN(data[index + 1]?.y);
    return {
      role,
      label,
      data,
      last: points.findLast(({ y }) => !isNaN(y)).y,
      borderColor,
      borderWidth,
      borderDash,
      backgroundColor: borderColor,
      pointRadius: data.map((_, index) => (alone(index) ? borderWidth : 0)),
    };
  };
  return [
    ...lines.map(({ label, points, colour: name = "blue", dash, smooth, unnamed }) =>
      set(
        unnamed ? "raw" : "line",
        label,
        smooth ? smoothed(points) : points,
        colour(name),
        unnamed ? 1 : 2,
        dash,
      )
    ),
    ...lines
      .filter((line) => line.smooth && lines.length <= 2 && line.points.length >= 60)
      .map((line) => set("raw", line.label, line.points, `${colour(line.colour ?? "blue")}48`, 1)),
    ...levels.map(({ label, value: y, colour: name = "level" }) =>
      set("level", label, [{ x: 0, y }, { x: end, y }], colour(name), 1, [4, 3])
    ),
  ];
}

function labelsOf({ format }, datasets) {
  const named = datasets.filter(({ role }) => role !== "raw");
  return named.map(({ role, label = "", last: value, borderColor }) => {
    const text = `${shortened(label)} ${format(value)}`.trim();
    return { text, value, colour: borderColor, bold: role === "line" };
  });
}

function wholeDecades(lines) {
  const powers = lines.flatMap(({ points }) => points.filter(({ y }) => y > 0))
    .map(({ y }) => Math.log10(y));
  const [least, most] = [Math.floor(Math.min(...powers)), Math.floor(Math.max(...powers)) + 1];
  return { min: 10 ** least, max: 10 ** most };
}

function optionsOf({ format, axis = format, log, close, lines, end, marks }, margin) {
  const ticks = { color: colour("muted"), font: { size: 11, family: FAMILY }, maxRotation: 0 };
  const decade = (value) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;
  const near = (x) => marks.filter(({ tick }) => Math.abs(tick - x) <= end / 60).slice(-8);
  const keepDecades = (scale) => {
    const decades = scale.ticks.filter(({ value }) => decade(value));
    if (log && decades.length > 1) scale.ticks = decades;
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    normalized: true,
    layout: { padding: { top: 16, right: margin } },
    interaction: { mode: "nearest", axis: "x", intersect: false },
    scales: {
      x: {
        type: "linear",
        min: 0,
        max: end,
        grid: { display: false, borderColor: colour("line") },
        ticks: {
          ...ticks,
          maxTicksLimit: 7,
          includeBounds: false,
          precision: 0,
          callback: (tick) => (tick ? si(tick) : "tick 0"),
        },
      },
      y: {
        type: log ? "logarithmic" : "linear",
        beginAtZero: !log && !close,
        ...(log && wholeDecades(lines)),
        afterBuildTicks: keepDecades,
        grid: { color: colour("grid"), drawBorder: false, tickLength: 0 },
        ticks: { ...ticks, padding: 6, maxTicksLimit: 7, callback: (value) => axis(value) },
      },
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        filter: ({ dataset }) => dataset.role === "line",
        callbacks: {
          title: ([item]) =>
            item && `tick ${count(item.raw.x)}, step ${count(item.raw.x * page.status.lanes)}`,
          label: ({ dataset, raw }) => `${dataset.label ?? ""} ${format(raw.y)}`,
          footer: ([item]) =>
            item && near(item.raw.x).map(({ tick, text }) => `${count(tick)}: ${text}`),
        },
      },
    },
  };
}
