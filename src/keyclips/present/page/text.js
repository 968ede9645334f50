// Elements, times and marked words. Everything from a video or a user goes in as a text node, so
// markup stays text.
const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function svg(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const button = (properties, ...children) => element("button", { type: "button", ...properties }, ...children);
const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
const nearest = (values, aim) => values.reduce((a, b) => (Math.abs(b - aim) < Math.abs(a - aim) ? b : a));

function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const two = (n) => String(n).padStart(2, "0");
  const [whole, fraction] = String(Number((rounded % 60).toFixed(decimals))).split(".");
  const minutes = Math.floor(rounded / 60);
  const head = minutes >= 60 ? `${Math.floor(minutes / 60)}:${two(minutes % 60)}` : minutes;
  return `${head}:${two(whole)}${fraction ? `.${fraction}` : ""}`;
}

// Rounded outwards, so that it is never empty, and `keyclips export` takes it as it stands.
function clockRange(start, end) {
  const first = Math.floor(start * 10 + 1e-6);
  return `${clock(first / 10, 1)}-${clock(Math.max(Math.ceil(end * 10 - 1e-6), first + 1) / 10, 1)}`;
}

// The date and time on the recording's own clock, if it has one there. Each of `runs` lists pairs
// of seconds into the video and seconds on the clock's face.
function recordedAt(seconds, runs) {
  const run = runs.findLast((knots) => knots[0][0] <= seconds && seconds <= knots.at(-1)[0]);
  if (!run) return "";
  const after = Math.max(run.findIndex(([time]) => time >= seconds), 1);
  const [[t0, face0], [t1, face1]] = run.slice(after - 1);
  const face = face0 + ((face1 - face0) * (seconds - t0) / (t1 - t0) || 0);
  return new Date(1000 * face + 1).toISOString().slice(0, 19).replace("T", " ");
}

// The text as nodes, with each of `words` in a <mark>.
function marked(text, words) {
  if (!words.length) return [text];
  const spaced = "[\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}\\d]";
  const edge = `(?:(?<!${spaced})|(?!${spaced}))`;
  const escaped = words.toSorted((a, b) => b.length - a.length).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`${edge}(${escaped.join("|")})${edge}`, "iu"));
  return parts.map((part, place) => (place % 2 ? element("mark", {}, part) : part));
}

// The overlay is fitted as `object-fit: contain` fits the picture under it.
function drawBox(overlay, box, [width, height]) {
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  overlay.toggleAttribute("hidden", !box);
  if (box) {
    const [left, top, right, bottom] = box;
    overlay.replaceChildren(svg("rect", {
      x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height,
    }));
  }
  return overlay;
}
