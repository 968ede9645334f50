"use strict";
// Everything from a video or a user goes in through textContent, so markup stays text.
const byId = (id) => document.getElementById(id);
let clips = [];
let selected = null;
let step = 0;

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const two = (n) => String(n).padStart(2, "0");
  const [whole, fraction] = String(Number((rounded % 60).toFixed(decimals))).split(".");
  const minutes = Math.floor(rounded / 60);
  const head = minutes >= 60 ? `${Math.floor(minutes / 60)}:${two(minutes % 60)}` : minutes;
  return `${head}:${two(whole)}${fraction ? `.${fraction}` : ""}`;
}

const source = (frame) => `data:image/jpeg;base64,${frame.jpeg}`;

function peakOf(clip) {
  const distances = clip.frames.map((frame) => Math.abs(frame.seconds - clip.peak_seconds));
  return Math.max(distances.indexOf(Math.min(...distances)), 0);
}

function show(clip, frameNumber) {
  const count = clip.frames.length;
  selected = clip;
  step = count ? (frameNumber + count) % count : 0;
  const frame = clip.frames[step];
  byId("stage").hidden = !frame;
  if (frame) {
    Object.assign(byId("frame"), { src: source(frame), alt: `Frame at ${clock(frame.seconds, 2)}` });
  }
  byId("position").textContent = frame
    ? `Clip ${clip.rank}, frame ${step + 1} of ${count}, at ${clock(frame.seconds, 2)}`
    : `Clip ${clip.rank} has no preview`;
  byId("words").replaceChildren(...(clip.words ?? []).map((segment) => {
    const item = element("li", "");
    const when = `${clock(segment.start_seconds)} ${segment.source}`;
    item.append(element("span", when, { className: "quiet" }), element("bdi", segment.text));
    return item;
  }));
  for (const other of clips) {
    for (const button of other.buttons) button.setAttribute("aria-pressed", other === clip);
  }
}

function drawCurve({ curve, span: [start, end] }) {
  const scores = curve.map(([, score]) => score);
  const low = Math.min(...scores);
  const range = Math.max(...scores) - low || 1;
  const x = (time) => (1000 * (time - start) / (end - start)).toFixed(1);
  const y = (score) => (97 - 94 * (score - low) / range).toFixed(1);
  const points = [[start, scores[0]], ...curve, [end, scores.at(-1)]]
    .map(([time, score]) => `${x(time)},${y(score)}`).join("L");
  byId("line").setAttribute("d", `M${points}`);
  byId("area").setAttribute("d", `M0,100L${points}L1000,100Z`);
  const ticks = [0, 1, 2, 3, 4].map((i) => start + i * (end - start) / 4);
  byId("axis").replaceChildren(...ticks.map((t) => element("span", clock(t, end - start < 20 ? 1 : 0))));
}

function drawClip(clip, [start, end]) {
  const label = `#${clip.rank}  ${clock(clip.start_seconds, 1)} – ${clock(clip.end_seconds, 1)}`;
  const card = element("button", "", { className: "clip", type: "button" });
  if (clip.frames.length) card.append(element("img", "", { src: source(clip.frames[peakOf(clip)]), alt: "" }));
  card.append(element("span", label));
  byId("clips").appendChild(element("li", "")).append(card);

  const marker = element("button", "", { className: "marker", type: "button", title: label, tabIndex: -1 });
  marker.append(element("span", clip.rank));
  marker.style.left = `${100 * (clip.start_seconds - start) / (end - start)}%`;
  marker.style.width = `${100 * (clip.end_seconds - clip.start_seconds) / (end - start)}%`;
  marker.style.zIndex = 900 - clip.rank;
  byId("markers").append(marker);

  clip.buttons = [card, marker];
  for (const button of clip.buttons) {
    button.onclick = () => show(clip, clip === selected ? step + 1 : peakOf(clip));
  }
}

function draw(data) {
  byId("status").textContent = (data.notes ?? []).join(" ");
  byId("status").hidden = Boolean(data.curve);
  byId("main").hidden = !data.curve;
  if (!data.curve) return;
  document.title = `${data.name} – keyclips`;
  byId("name").textContent = data.name;
  byId("query").textContent = data.query;
  byId("match").textContent = data.match === "none" ? "no match" : `${data.match} match`;
  byId("match").dataset.match = data.match;
  byId("verdict").hidden = !data.answered;
  byId("answer").textContent = data.answer ?? "";
  byId("model").textContent = data.model ? `Answered by ${data.model} from the frames below.` : "";
  byId("notes").replaceChildren(...(data.notes ?? []).map((note) => element("li", note)));
  byId("clips").replaceChildren();
  byId("markers").replaceChildren();
  drawCurve(data);
  clips = data.clips;
  for (const clip of clips) drawClip(clip, data.span);
  const best = clips.reduce((a, b) => (b.rank < a.rank ? b : a));
  show(best, peakOf(best));
}

byId("stage").onclick = byId("forward").onclick = () => show(selected, step + 1);
byId("back").onclick = () => show(selected, step - 1);
document.addEventListener("keydown", (event) => {
  if (!selected || event.altKey || event.ctrlKey || event.metaKey) return;
  const frames = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const places = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (frames) show(selected, step + frames);
  if (places) {
    const next = clips.at((clips.indexOf(selected) + places) % clips.length);
    show(next, peakOf(next));
    next.buttons[0].focus();
  }
  if (frames || places) event.preventDefault();
});

// The MCP Apps protocol: JSON-RPC with the host that frames this page.
function connect() {
  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const adopt = (context) => {
    if (context?.theme) document.documentElement.dataset.theme = context.theme;
  };
  addEventListener("message", ({ source: sender, data: message }) => {
    if (sender !== parent || message?.jsonrpc !== "2.0") return;
    if (message.id === 1 && message.result) {
      adopt(message.result.hostContext);
      send({ method: "ui/notifications/initialized", params: {} });
      new ResizeObserver(() => send({
        method: "ui/notifications/size-changed",
        params: { height: Math.ceil(document.body.getBoundingClientRect().height) },
      })).observe(document.body);
    } else if (message.method === "ui/notifications/host-context-changed") {
      adopt(message.params);
    } else if (message.method === "ui/notifications/tool-result") {
      const { _meta: meta, content, isError } = message.params;
      draw(meta?.["keyclips/timeline"] ?? { notes: [isError ? content[0].text : "No timeline came with this result."] });
    } else if (message.method === "ui/notifications/tool-cancelled") {
      draw({ notes: ["The call was cancelled."] });
    } else if (message.method && message.id !== undefined) {
      send({ id: message.id, result: {} });
    }
  });
  send({
    id: 1,
    method: "ui/initialize",
    params: { protocolVersion: "2026-01-26", appInfo: { name: "keyclips timeline", version: "1" }, appCapabilities: {} },
  });
}

const embedded = JSON.parse(byId("data").textContent);
if (embedded) draw(embedded);
else if (parent !== window) connect();
