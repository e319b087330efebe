// Calls to the console, and what the page remembers between redraws.

const READ_DEADLINE_MS = 8000;
const CONTROL_DEADLINE_MS = 50_000; // a control waits for the end of a tick
const NOTICE_MS = 6000;

export const page = Object.assign(new EventTarget(), {
  status: null,
  figures: null, // the last ones known, while the emulator is down
  connected: true,
  notice: null,
  problemFault: null, // why the problem's own view did not load or draw
  trainingOnly: false,
});

export const redraw = () => page.dispatchEvent(new Event("redraw"));

/** GET, or POST if there is a body. Throws an Error whose message is for the user. */
export async function call(path, body) {
  // Not relative to the page's own address, which fetch refuses if it holds a password.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const response = await fetch(url, {
    signal: AbortSignal.timeout(body ? CONTROL_DEADLINE_MS : READ_DEADLINE_MS),
    ...(body && {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    }),
  }).catch(() => {
    throw new Error("the console does not answer");
  });
  if (response.ok) return response.json();
  const { detail = response.statusText } = await response.json().catch(() => ({}));
  const faults = Array.isArray(detail) && detail.map(({ loc, msg }) => `${loc.at(-1)}: ${msg}`);
  throw new Error(faults ? faults.join("; ") : detail);
}

/** Use a control, and say how it went. */
export async function control(path, body, done) {
  let notice;
  try {
    const { tick } = await call(path, body);
    notice = { text: `${done} at tick ${tick.toLocaleString("en-US")}.` };
  } catch (error) {
    notice = { text: `Not done: ${error.message}.`, failed: true };
  }
  tell(notice);
}

export function tell(notice) {
  page.notice = notice;
  page.dispatchEvent(new Event("refresh"));
  setTimeout(() => {
    if (page.notice === notice) page.notice = null;
    redraw();
  }, NOTICE_MS);
}
