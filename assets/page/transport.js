// Carries Gradio's events to the studio: in order where they depend on each other, again if the
// connection fails, and without letting an answer undo what the visitor has done since.
const EVENT_PATH = "/gradio_api/run/predict";
const NEWS_PATH = "desk/news";
const RETRY_MS = 700;
const IDLE_NEWS_MS = 3000;
const FIRST_TIMEOUT_MS = 20_000;
const NO_CHANGE = { __type__: "update" };
const plainFetch = window.fetch;
const unanswered = new Set();
const studio = { run: "", seen: [], answered: [], wake() {}, needsReload: false };

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const deskHeaders = () => ({ "Content-Type": "application/json", "X-Onset-Desk": desk.secret, "X-Onset-Run": studio.run });
const newsRequest = () => JSON.stringify({ seen: studio.seen, files: heldFiles(), answered: studio.answered.splice(0) });

// Tries until the studio answers. A connection can also fall silent, so the wait has an end.
async function insist(url, options, timeoutMs) {
  for (;;) {
    try {
      const response = await plainFetch(url, { ...options, signal: timeoutMs ? AbortSignal.timeout(timeoutMs) : null });
      const { status } = response;
      if (status === 401 || status === 409) await reloadAfterRestart();
      if (status < 502) {
        const text = await response.text();
        await onConnected();
        return { status, text };
      }
    } catch (error) {
      if (error.name === "TimeoutError" && url !== NEWS_PATH) { // The work may only be slow.
        timeoutMs *= 2;
        continue;
      }
    }
    showConnection("The studio cannot be reached. Your work is safe, and the page will carry on by itself.");
    await pause(RETRY_MS);
  }
}

async function onConnected() {
  if (studio.needsReload) await reload();
  if (!document.querySelector("#connection")) return;
  showConnection("");
  for (const player of document.querySelectorAll("audio")) if (player.error) player.load();
}

// A part of Gradio that could not be fetched stays broken until the page is loaded again.
addEventListener("vite:preloadError", () => (studio.needsReload = true));

function reloadAfterRestart() {
  const dropped = unanswered.size ? " What you asked for while it was away was not carried out." : "";
  sessionStorage.onsetNote = `The studio was restarted.${dropped}`;
  return reload();
}

async function reload() {
  while ([...document.querySelectorAll("audio")].some((player) => !player.paused && player.readyState > 2)) await pause(200);
  location.reload();
  await new Promise(() => {});
}

async function sendEvent(url, options) {
  const body = JSON.parse(options.body);
  const { inputs, outputs } = window.gradio_config.dependencies.find(({ id }) => id === body.fn_index);
  const touched = [...inputs, ...outputs];
  const edits = new Map(touched.map((id) => [id, controls.get(id)?.edits]));
  const earlier = [...unanswered].filter((other) => other.outputs.some((id) => touched.includes(id)));
  const event = { name: randomName(), outputs, written: new Map() };
  event.promise = new Promise((resolve) => (event.resolve = resolve));
  unanswered.add(event);
  try {
    // It reads what those wrote, as it would have if their answers had come at once.
    for (const other of earlier) {
      await other.promise;
      body.data = body.data.map((value, n) => (other.written.has(inputs[n]) ? other.written.get(inputs[n]) : value));
    }
    body.session_hash = desk.secret; // so that Gradio's own state survives a reload too
    const headers = { ...deskHeaders(), "X-Onset-Event": event.name };
    let { status, text } = await insist(url, { method: "POST", headers, body: JSON.stringify(body) }, FIRST_TIMEOUT_MS);
    if (status === 200) {
      const answer = JSON.parse(text);
      const wasEdited = (id) => controls.get(id)?.edits !== edits.get(id);
      const isForAnotherFile = inputs.some((id) => controls.get(id)?.type === "file" && wasEdited(id));
      answer.data = answer.data.map((change, n) => accept(event, outputs[n], change, isForAnotherFile || wasEdited(outputs[n])));
      text = JSON.stringify(answer);
    } else {
      tell(reasonIn(text)); // Outside its queue, Gradio shows no error.
    }
    return new Response(text, { status });
  } finally {
    studio.answered.push(event.name);
    unanswered.delete(event);
    event.resolve();
    askSoon();
  }
}

function reasonIn(refusal) {
  const { error } = refusal.startsWith("{") ? JSON.parse(refusal) : {};
  return error?.message ?? (error || "Something unexpected went wrong; the studio's terminal says what.");
}

// Returns a change as it is to be applied, which is without its value if that has come too late.
function accept(event, id, change, isLate) {
  const control = controls.get(id);
  if (!control) return change;
  const { [control.prop]: value, ...rest } = change?.__type__ === "update" ? change : { ...NO_CHANGE, value: change };
  if (value === undefined) return change;
  if (isLate) return rest;
  setControl(control, value);
  event.written.set(id, value);
  return change;
}

window.fetch = async (resource, options) => {
  const { pathname } = new URL(resource.url ?? resource, location.href);
  if (pathname.endsWith(EVENT_PATH)) return sendEvent(resource, options);
  if (!pathname.endsWith("/gradio_api/upload")) return plainFetch(resource, options);
  const { status, text } = await insist(resource, options);
  return new Response(text, { status });
};

const askForNews = () => insist(NEWS_PATH, { method: "POST", headers: deskHeaders(), body: newsRequest() }, FIRST_TIMEOUT_MS);

function askSoon() {
  studio.wake();
}

// Resolves once a job has news, with a value for each of the page's news signals.
window.onsetNews = async () => {
  for (;;) {
    const woken = new Promise((wake) => (studio.wake = wake));
    const { status, text } = await askForNews();
    const tokens = status === 200 ? JSON.parse(text).tokens : [];
    if (status === 200 && !isSame(tokens, studio.seen)) {
      studio.seen = tokens;
      return tokens.length ? [randomName(), ...tokens] : randomName();
    }
    if (!tokens.some(Boolean)) await Promise.race([woken, pause(IDLE_NEWS_MS)]);
  }
};

function openDesk() {
  // Gradio draws the page as soon as this script ends, so this one request has to block.
  const request = new XMLHttpRequest();
  request.open("POST", NEWS_PATH, false);
  for (const header of Object.entries(deskHeaders())) request.setRequestHeader(...header);
  let gone = [];
  try {
    request.send(newsRequest());
    ({ run: studio.run = "", gone = [] } = JSON.parse(request.responseText));
  } catch {
    studio.needsReload = true;
  }
  restoreControls(gone);
  if (sessionStorage.onsetNote) tell(sessionStorage.onsetNote);
  delete sessionStorage.onsetNote;
}
openDesk();
