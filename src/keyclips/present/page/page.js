// Puts a result on the page: the verdict, the answer, the clips and their evidence.
const viewer = new Viewer();
const STRENGTHS = ["strong", "weak", "none"];
let shown = null; // { backdrop, media, clips, chart, chosen }

function say(message) {
  byId("status").textContent = message;
  [byId("status").hidden, byId("main").hidden] = [false, true];
}

// A frame that is held for long may date from before its clip's start.
const clipWithFrame = (seconds) => shown.clips.find((clip) => clip.frame_seconds.includes(seconds));
const clipAt = (seconds) => (
  clipWithFrame(seconds) ?? shown.clips.find((clip) => clip.start_seconds <= seconds && seconds < clip.end_seconds)
);

function goTo(wanted) {
  const seconds = clipWithFrame(wanted) ? wanted : shown.media.snap(wanted);
  viewer.show(seconds, clipAt(seconds));
}

function thumbnail(seconds, box) {
  const image = element("img", { alt: "" });
  shown.media.thumbnail(seconds).then((url) => url && (image.src = url));
  const overlay = drawBox(svg("svg", { class: "box" }), box, shown.backdrop.size);
  return element("span", { className: "thumbnail", hidden: !shown.backdrop.curve }, image, overlay);
}

const isHit = (segment) => shown.backdrop.hits.some(([start, end, source]) => (
  source === segment.source && start < segment.end_seconds && segment.start_seconds < end
));

function wordsItem(segment) {
  const { start_seconds: start, source, speaker, text } = segment;
  const when = button({ className: "quiet", onclick: () => goTo(start) }, `${clock(start)} ${source}`);
  const said = element("bdi", {}, ...marked(speaker ? `${speaker}: ${text}` : text, isHit(segment) ? shown.backdrop.words : []));
  return element("li", { className: isHit(segment) ? "matched" : "" }, when, said);
}

// The line of a clip's words that has most of the matched ones, from just before the first.
function excerpt(clip) {
  const lines = (clip.words ?? []).filter(isHit).flatMap((segment) => segment.text.split("\n"));
  const [best] = lines.map((line) => marked(line, shown.backdrop.words)).sort((a, b) => b.length - a.length);
  if (!best || clip.match === "none") return "";
  if (best.length > 1 && best[0].length > 14) best[0] = `…${best[0].slice(-12)}`;
  return element("span", { className: "excerpt", dir: "auto" }, ...best);
}

function addButtons(clip) {
  const label = `#${clip.rank} ${clockRange(clip.start_seconds, clip.end_seconds)}`;
  const title = `${label}, ${clip.match === "none" ? "no" : clip.match} match`;
  const onclick = () => {
    if (clip !== viewer.clip) viewer.show(clip.peak, clip);
    viewer.togglePlay();
  };
  clip.card = button({ className: "clip", title, onclick }, thumbnail(clip.peak, clip.box), element("span", {}, label), excerpt(clip));
  clip.marker = button({ className: "marker", title, onclick, tabIndex: -1 }, String(clip.rank));
  clip.card.dataset.match = clip.marker.dataset.match = clip.match;
}

// Only the list moves, so that the picture stays where it is.
function reveal(card) {
  const list = byId("clips");
  const within = (now, start, size, room) => Math.min(Math.max(now, start + size - room), start - 28);
  list.scrollTop = within(list.scrollTop, card.offsetTop, card.offsetHeight, list.clientHeight);
  list.scrollLeft = within(list.scrollLeft, card.offsetLeft, card.offsetWidth, list.clientWidth);
}

function follow() {
  const { clip, seconds } = viewer;
  shown.chart?.moveCursor(seconds);
  if (clip !== shown.chosen) {
    shown.chosen = clip;
    for (const other of shown.clips) other.card.ariaPressed = other.marker.ariaPressed = other === clip;
    shown.chart?.placeMarkers(clip);
    if (clip) reveal(clip.card);
    byId("words").replaceChildren(...(clip?.words ?? []).map(wordsItem));
    byId("frames").hidden = !(clip?.frame_seconds.length > 1);
    byId("frames").replaceChildren(...(clip?.frame_seconds ?? []).map((time) => (
      button({ onclick: () => viewer.show(time, clip) }, thumbnail(time), clock(time, 2))
    )));
  }
  [...byId("frames").children].forEach((frame, place) => { frame.ariaPressed = clip.frame_seconds[place] === seconds; });
}

function drawVerdict(match, clips) {
  const matching = clips.filter((clip) => clip.match !== "none");
  const best = matching.length && `${matching.length} of ${counted(clips.length, "clip")}; the best is at ${clock(matching[0].peak, 1)}.`;
  const [verdict, meaning] = match === "none" ? ["No match.", "Nothing that was searched fits this. The clips are only guesses."]
    : !best ? ["No clear match.", "The clips only cover what was searched."]
    : match === "weak" ? ["Weak match", `in ${best} Look before relying on it.`]
    : ["Match", `in ${best}`];
  byId("verdict").dataset.match = match;
  byId("match").textContent = verdict;
  byId("meaning").textContent = meaning;
}

function drawAnswer({ answer, basis, choice, model, findings, close_ups: closeUps = [] }, options) {
  const declined = basis === "declined";
  byId("reply").hidden = !basis && !options.length;
  byId("answer").textContent = declined ? "No answer was given. The clips are the nearest evidence." : answer ?? "";
  byId("options").replaceChildren(...options.map((option, place) => (
    element("li", { ariaCurrent: place === choice ? "true" : null }, `${String.fromCharCode(65 + place)}. `, element("bdi", {}, option))
  )));
  byId("basis").textContent = !answer || declined ? ""
    : basis === "index" ? "Put together from the search results below."
    : `Answered by ${model} from the frames and words below. A model can be wrong.`;
  byId("findings").textContent = findings ? `The search found: ${findings}` : "";
  byId("close-ups-title").hidden = !closeUps.length;
  byId("close-ups").replaceChildren(...closeUps.map(({ seconds, box }) => (
    button({ onclick: () => viewer.show(seconds, clipAt(seconds), box) }, thumbnail(seconds, box), clock(seconds, 2))
  )));
}

function drawClips(match, clips) {
  const group = (title, members) => (
    members.length ? [element("h2", {}, `${title} (${members.length})`), ...members.map((clip) => clip.card)] : []
  );
  clips.forEach(addButtons);
  byId("clips").replaceChildren(
    ...group("Matches", clips.filter((clip) => clip.match !== "none")),
    ...group(match === "none" ? "Guesses" : "Coverage", clips.filter((clip) => clip.match === "none")),
  );
}

function drawOccurrences(ranges, clips) {
  const chips = ranges.map(([start, end]) => {
    const clip = clips.find(({ peak_seconds: peak }) => start <= peak && peak < end);
    return button({ onclick: () => goTo(clip?.peak ?? start) }, clockRange(start, end));
  });
  byId("occurrences").replaceChildren(...(chips.length ? [`${counted(chips.length, "occurrence")}:`, ...chips] : []));
}

// `media` is a `Saved` or a `Host`.
function draw(result, backdrop, media) {
  const clips = result.clips.map((clip) => {
    const match = result.match === "none" ? "none" : clip.match;
    const peak = clip.frame_seconds.findLast((time) => time <= clip.peak_seconds) ?? clip.frame_seconds[0] ?? clip.peak_seconds;
    return { ...clip, match, peak, box: match !== "none" && clip.box };
  });
  clips.sort((a, b) => STRENGTHS.indexOf(a.match) - STRENGTHS.indexOf(b.match) || a.rank - b.rank);
  shown = { backdrop, media, clips };
  [byId("status").hidden, byId("main").hidden] = [true, false];
  document.title = `${backdrop.name} – keyclips`;
  byId("name").textContent = backdrop.name;
  byId("query").textContent = backdrop.query;
  byId("warnings").replaceChildren(...backdrop.warnings.map((warning) => element("li", {}, warning)));
  drawVerdict(result.match, clips);
  drawAnswer(result, backdrop.options);
  drawClips(result.match, clips);
  drawOccurrences(result.matching_ranges ?? [], clips);
  byId("timeline").hidden = !backdrop.curve;
  shown.chart = backdrop.curve && new Chart(backdrop, result.match, clips);
  viewer.open(backdrop, media, follow);
  if (clips.length) viewer.show(clips[0].peak, clips[0]);
  else goTo(backdrop.span?.[0] ?? 0);
}

function followLink() {
  const seconds = Number.parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
  if (seconds >= 0 && seconds !== viewer.seconds) goTo(seconds);
}

function nextClip(by) {
  const { clips } = shown;
  const clip = clips.at(viewer.clip ? (clips.indexOf(viewer.clip) + by) % clips.length : 0);
  if (!clip) return;
  viewer.show(clip.peak, clip);
  clip.card.focus({ preventScroll: true });
}

document.addEventListener("keydown", (event) => {
  if (!shown || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape" && viewer.isEnlarged) viewer.toggleEnlarged();
  const action = {
    ArrowLeft: () => viewer.step(-1),
    ArrowRight: () => viewer.step(1),
    ArrowUp: () => nextClip(-1),
    ArrowDown: () => nextClip(1),
    " ": !event.target.closest("button") && (() => viewer.togglePlay()),
  }[event.key];
  if (action && event.target !== byId("video")) {
    event.preventDefault();
    action();
  }
});
addEventListener("resize", () => shown?.chart?.placeMarkers(viewer.clip));

const embedded = JSON.parse(byId("data").textContent);
if (embedded) {
  draw(embedded.result, embedded.backdrop, new Saved(embedded));
  followLink();
  addEventListener("hashchange", followLink);
} else if (parent !== window) {
  new Host().connect();
}
