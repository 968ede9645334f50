// The picture: a frame or the playing clip, and what a person can do with that moment.
const BOX_SECONDS = 0.6; // while a clip plays, its box shows this near to the peak

class Viewer {
  seconds = 0;
  clip = null;
  #loaded = null; // the video that the <video> holds
  #turn = 0; // counts what was asked for, so that a late picture does not replace a newer one
  #messageTimer = null;

  // `onMove` is called whenever the moment changes.
  open(backdrop, media, onMove) {
    Object.assign(this, { backdrop, media, onMove });
    this.#loaded = null;
    byId("stage").style.setProperty("--shape", backdrop.size.join("/"));
    const video = byId("video");
    video.ontimeupdate = () => {
      if (!video.hidden) this.#moveTo(Number((this.#loaded.start + video.currentTime).toFixed(3)));
    };
    video.onplay = video.onpause = () => { byId("play").textContent = video.paused ? "Play" : "Pause"; };
    video.onended = () => this.clip && this.show(this.clip.peak, this.clip);
    video.onerror = () => this.tell("This browser cannot play H.264 video.");
    byId("play").onclick = () => this.togglePlay();
    byId("back").onclick = () => this.step(-1);
    byId("forward").onclick = () => this.step(1);
    byId("copy").onclick = () => {
      const recorded = recordedAt(this.seconds, backdrop.clock);
      this.#copy(`${backdrop.name} at ${clock(this.seconds, 2)}${recorded && ` (${recorded})`}`);
    };
    byId("link").onclick = () => this.#copy(media.link(this.seconds));
    byId("save").onclick = () => this.#save();
    byId("enlarge").onclick = byId("frame").onclick = () => this.toggleEnlarged();
    byId("link").hidden = byId("save").hidden = !backdrop.curve;
  }

  tell(message, seconds = 5) {
    byId("message").textContent = message;
    clearTimeout(this.#messageTimer);
    this.#messageTimer = setTimeout(() => byId("message").replaceChildren(), 1000 * seconds);
  }

  #moveTo(seconds, box = null) {
    const { clip } = this;
    this.seconds = seconds;
    const isStill = byId("video").hidden;
    const place = isStill && clip ? clip.frame_seconds.indexOf(seconds) : -1;
    const frame = place < 0 ? "" : `, frame ${place + 1} of ${clip.frame_seconds.length}`;
    byId("position").replaceChildren(
      element("strong", {}, clock(seconds, 2)),
      clip ? ` · clip ${clip.rank}${frame}` : "",
      element("div", { className: "quiet" }, recordedAt(seconds, this.backdrop.clock)),
    );
    const atPeak = clip && Math.abs(seconds - clip.peak) <= (isStill ? 0 : BOX_SECONDS);
    drawBox(byId("box"), !this.backdrop.poster && (box ?? (atPeak && clip.box)), this.backdrop.size);
    this.onMove();
  }

  // The index's small preview comes at once, and the frame itself replaces it. `box` is
  // marked in place of the clip's own.
  async show(seconds, clip = null, box = null) {
    const turn = ++this.#turn;
    const [image, video] = [byId("frame"), byId("video")];
    video.pause();
    [image.hidden, video.hidden, this.clip] = [false, true, clip];
    byId("play").disabled = !this.media.playable(clip?.peak_seconds ?? seconds);
    byId("back").disabled = byId("forward").disabled = !(clip?.frame_seconds.length > 1);
    this.tell("");
    this.#moveTo(seconds, box);
    const preview = await this.media.thumbnail(seconds) ?? this.backdrop.poster;
    if (turn !== this.#turn) return;
    if (preview) Object.assign(image, { src: preview, alt: `Frame at ${clock(seconds, 2)}` });
    else image.removeAttribute("src");
    const frame = await this.media.frame(seconds);
    if (turn !== this.#turn) return;
    if (frame) image.src = frame;
    else if (this.media.playable(seconds)) await this.#load(seconds);
    else if (this.backdrop.has_source) this.tell("This page holds video only of its clips.");
  }

  // Puts the video on the stage, at `seconds` or else at its start. False if that did not happen.
  async #load(seconds) {
    const turn = this.#turn;
    const video = byId("video");
    this.tell("Loading the video…", 30);
    const found = await this.media.video(this.seconds, this.clip);
    if (turn !== this.#turn) return false;
    this.tell(found ? "" : "The video could not be loaded. Try again.");
    if (!found) return false;
    if (found !== this.#loaded) video.src = `data:video/mp4;base64,${found.mp4}`;
    this.#loaded = found;
    video.currentTime = seconds > found.start && seconds < found.end ? seconds - found.start : 0;
    video.poster = byId("frame").src;
    [byId("frame").hidden, video.hidden] = [true, false];
    return true;
  }

  async togglePlay() {
    const video = byId("video");
    if (byId("play").disabled) return;
    if (!video.paused) return video.pause();
    if (video.hidden && !await this.#load(this.seconds === this.clip?.peak ? null : this.seconds)) return;
    video.play().catch(() => {}); // if the browser wants a click first, the controls offer one
  }

  step(by) {
    const times = this.clip?.frame_seconds;
    if (times?.length) this.show(times.at((times.indexOf(nearest(times, this.seconds)) + by) % times.length), this.clip);
  }

  setEnlarged(isEnlarged) {
    byId("viewer").classList.toggle("enlarged", isEnlarged);
    byId("enlarge").textContent = isEnlarged ? "Close" : "Enlarge";
  }

  get isEnlarged() {
    return byId("viewer").classList.contains("enlarged");
  }

  toggleEnlarged() {
    this.setEnlarged(!this.isEnlarged);
    this.media.enlarge(this.isEnlarged);
  }

  async #copy(text) {
    try {
      await navigator.clipboard.writeText(text);
    } catch { // a host's frame may lack that permission; a selection can still be copied
      this.tell(text, 30);
      getSelection().selectAllChildren(byId("message"));
      if (!document.execCommand("copy")) return;
    }
    this.tell(`Copied: ${text}`);
  }

  async #save() {
    const { seconds, backdrop: { name } } = this;
    const video = byId("video");
    video.pause();
    let url = await this.media.frame(seconds) || byId("frame").src;
    if (url === byId("frame").src && !video.hidden) {
      const canvas = element("canvas", { width: video.videoWidth, height: video.videoHeight });
      canvas.getContext("2d").drawImage(video, 0, 0);
      url = canvas.toDataURL("image/jpeg", 0.92);
    }
    await this.media.save(`${name.replace(/\.[^.]*$/, "")} ${seconds}s.jpg`, url);
  }
}
