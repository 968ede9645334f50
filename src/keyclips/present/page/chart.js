// The relevance curve, with the clips, the excluded ranges and the cursor.
const MARKER_PIXELS = 26;
const NEAR_PIXELS = 5;

class Chart {
  // `clips` are in order of importance.
  constructor({ span, curve, gaps }, match, clips) {
    [this.start, this.end] = span;
    this.clips = clips;
    this.gaps = gaps;
    this.#drawCurve(curve, match);
    byId("bands").replaceChildren(...clips.map((clip) => svg("rect", {
      x: 1000 * this.#share(clip.start_seconds),
      width: Math.max(1000 * (this.#share(clip.end_seconds) - this.#share(clip.start_seconds)), 3),
      y: clip.match === "none" ? 90 : 0,
      height: 100,
      "data-match": clip.match,
    })));
    byId("gaps").replaceChildren(...gaps.map(([from, to]) => {
      const title = `Excluded ${clockRange(from, to)}`;
      const gap = element("div", { className: "gap quiet", title }, element("span", {}, title));
      gap.style.left = `${100 * this.#share(from)}%`;
      gap.style.width = `${100 * (this.#share(to) - this.#share(from))}%`;
      return gap;
    }));
    const length = this.end - this.start;
    const ticks = [0, 1, 2, 3, 4].map((step) => clock(this.start + step * length / 4, length < 20 ? 1 : 0));
    byId("axis").replaceChildren(...ticks.map((text) => element("span", {}, text)));
    byId("markers").replaceChildren(...clips.map((clip) => clip.marker));
    byId("chart").onclick = (event) => this.#click(event);
  }

  #share(seconds) {
    return Math.min(Math.max((seconds - this.start) / (this.end - this.start), 0), 1);
  }

  // Heights are confidence, in which a match begins at 0 and is strong from 1. The top is never
  // below 2, so the best of nothing stays low.
  #drawCurve(stretches, match) {
    const values = stretches.flat().map(([, confidence]) => confidence);
    const highest = Math.max(...values);
    const excess = match === "none" ? Math.max(highest, 0) : 0;
    const [bottom, top] = [-2, Math.max(highest - excess, 2)];
    const y = (confidence) => 98 - 95 * (Math.max(confidence, bottom) - bottom) / (top - bottom);
    const x = (seconds) => (1000 * this.#share(seconds)).toFixed(1);
    const lines = stretches.map((points) => points.map(([t, value]) => `${x(t)},${y(value - excess).toFixed(1)}`).join("L"));
    const areas = stretches.map((points, n) => `M${x(points[0][0])},100L${lines[n]}L${x(points.at(-1)[0])},100Z`);
    byId("line").setAttribute("d", lines.map((line) => `M${line}`).join(""));
    byId("area").setAttribute("d", areas.join(""));
    byId("threshold").setAttribute("d", `M0,${y(0)}H1000`);
    byId("threshold-label").style.bottom = `${100 - y(0)}%`;
  }

  // In two rows, the more important first. A marker with no room is left out, but never `chosen`.
  placeMarkers(chosen, order = this.clips) {
    const width = byId("markers").clientWidth;
    const rows = [[], []];
    for (const clip of order) {
      const centre = this.#share(clip.peak_seconds) * width;
      const left = Math.min(Math.max(centre - MARKER_PIXELS / 2, 0), width - MARKER_PIXELS);
      const row = rows.findIndex((taken) => taken.every((other) => Math.abs(other - left) >= MARKER_PIXELS));
      rows[row]?.push(left);
      clip.marker.hidden = row < 0;
      Object.assign(clip.marker.style, { left: `${left}px`, bottom: `${row * MARKER_PIXELS + 2}px` });
    }
    if (chosen?.marker.hidden) this.placeMarkers(null, [chosen, ...order.filter((clip) => clip !== chosen)]);
    else byId("markers").classList.toggle("one-row", !rows[1].length);
  }

  moveCursor(seconds) {
    byId("cursor").style.left = `${100 * this.#share(seconds)}%`;
  }

  #click({ clientX }) {
    const { left, width } = byId("chart").getBoundingClientRect();
    const perPixel = (this.end - this.start) / width;
    const seconds = Math.min(this.start + Math.max(clientX - left, 0) * perPixel, this.end - 0.05);
    const distance = (clip) => Math.max(clip.start_seconds - seconds, seconds - clip.end_seconds, 0);
    // A match may be narrower than a finger, so a click beside it counts.
    const [clip] = this.clips.filter(({ match }) => match !== "none").sort((a, b) => distance(a) - distance(b));
    const gap = this.gaps.find(([from, to]) => from <= seconds && seconds < to);
    const isNarrow = clip && clip.end_seconds - clip.start_seconds < 4 * NEAR_PIXELS * perPixel;
    if (isNarrow && distance(clip) <= NEAR_PIXELS * perPixel) viewer.show(clip.peak, clip);
    else if (gap) viewer.tell(`${clockRange(...gap)} was excluded from the search.`);
    else goTo(seconds);
  }
}
