// The MCP Apps protocol: JSON-RPC with the host that frames this page. Hosts may strip a result's
// `_meta`, so the page takes the clips from the result's text and reads all else as resources.
const PREVIEWS_A_READ = 32;
const SECONDS_FROM_A_MOMENT = 6; // that play from a moment which is not a clip's peak

class Host {
  #waiting = new Map();
  #lastId = 0;
  #cache = new Map();
  #batch = null;
  #input = {};
  #videoId = null;
  #backdrop = null;
  #capabilities = {};
  #context = {};

  async connect() {
    document.documentElement.dataset.app = "";
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.#receive(data);
    });
    const { hostCapabilities, hostContext } = await this.#request("ui/initialize", {
      protocolVersion: "2026-01-26",
      appInfo: { name: "keyclips timeline", version: "2" },
      appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
    });
    this.#capabilities = hostCapabilities ?? {};
    this.#adopt(hostContext);
    this.#send({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => viewer.isEnlarged || this.#send({
      method: "ui/notifications/size-changed",
      params: { height: Math.ceil(document.body.getBoundingClientRect().height) },
    })).observe(document.body);
  }

  #send(message) {
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }

  #request(method, params) {
    return new Promise((resolve, reject) => {
      this.#waiting.set(++this.#lastId, { resolve, reject });
      this.#send({ id: this.#lastId, method, params });
    });
  }

  #receive({ id, method, params, result, error }) {
    if (!method) {
      this.#waiting.get(id)?.[error ? "reject" : "resolve"](error ?? result);
      this.#waiting.delete(id);
    } else if (method === "ui/notifications/host-context-changed") {
      this.#adopt(params);
    } else if (method === "ui/notifications/tool-input") {
      this.#input = params.arguments ?? {};
    } else if (method === "ui/notifications/tool-result") {
      this.#present(params).catch(() => say("This result cannot be shown."));
    } else if (method === "ui/notifications/tool-cancelled") {
      say("The search was cancelled.");
    } else if (id !== undefined) {
      this.#send({ id, result: {} });
    }
  }

  #adopt(context = {}) {
    Object.assign(this.#context, context);
    if (context.theme) document.documentElement.dataset.theme = context.theme;
    if (context.displayMode === "inline") viewer.setEnlarged(false);
  }

  async #present({ content, isError }) {
    if (isError) return say("The search did not run. The conversation gives the reason.");
    const result = JSON.parse(content.find((block) => block.type === "text").text);
    if (!result.match) return say("Still working. The clips will follow in the conversation.");
    this.#videoId = result.video_id;
    this.#cache.clear();
    this.#backdrop = await this.#read("backdrop", { arguments: JSON.stringify(this.#input) });
    const sheet = content.find((block) => block.type === "image");
    draw(result, this.#backdrop ?? this.#bareBackdrop(result, sheet), this);
  }

  // What can be shown when the host passes on no reads, or the server is gone.
  #bareBackdrop({ clips }, sheet) {
    const { video = "", query, question, options } = this.#input;
    return {
      name: String(video).split(/[\\/]/).at(-1),
      query: query ?? question ?? "",
      options: Array.isArray(options) ? options : [],
      size: clips.length ? [clips[0].width, clips[0].height] : [16, 9],
      warnings: ["The video cannot be reached from here, so only the result itself is shown."],
      poster: jpegUrl(sheet?.data),
      clock: [],
      hits: [],
      words: [],
    };
  }

  // Resolves to null if the read fails, and is then tried afresh the next time.
  #read(name, parameters) {
    const uri = `keyclips://timeline/${name}?${new URLSearchParams({ video: this.#videoId, ...parameters })}`;
    if (!this.#cache.has(uri)) {
      const reply = Promise.race([
        this.#request("resources/read", { uri }),
        new Promise((_, reject) => setTimeout(reject, 30_000)),
      ]);
      this.#cache.set(uri, reply.then(({ contents }) => JSON.parse(contents[0].text)).catch(() => {
        this.#cache.delete(uri);
        return null;
      }));
    }
    return this.#cache.get(uri);
  }

  snap(seconds) {
    return Math.floor(seconds * 10) / 10;
  }

  playable() {
    return this.#backdrop?.has_source;
  }

  // Those that are asked for at one go are read together.
  thumbnail(seconds) {
    const key = `thumbnail ${seconds}`;
    if (this.#backdrop && !this.#cache.has(key)) {
      if (!this.#batch || this.#batch.times.length === PREVIEWS_A_READ) {
        const times = [];
        const reply = Promise.resolve().then(() => {
          this.#batch = null;
          return this.#read("previews", { times: times.join() });
        });
        this.#batch = { times, reply };
      }
      const place = this.#batch.times.push(seconds) - 1;
      this.#cache.set(key, this.#batch.reply.then((jpegs) => jpegUrl(jpegs?.[place])));
    }
    return this.#cache.get(key) ?? Promise.resolve(null);
  }

  async frame(seconds) {
    return this.playable() && jpegUrl(await this.#read("frame", { seconds }));
  }

  async video(seconds, clip) {
    return this.#read("video", seconds === clip?.peak
      ? { start: clip.start_seconds, end: clip.end_seconds, peak: clip.peak_seconds }
      : { start: seconds, end: seconds + SECONDS_FROM_A_MOMENT, peak: seconds });
  }

  // The page has no address of its own, so the link opens the video's file at that time.
  link(seconds) {
    return this.#backdrop && `${this.#backdrop.url}#t=${seconds}`;
  }

  async save(name, url) {
    if (!this.#capabilities.downloadFile) {
      download(name, url);
      return viewer.tell("If nothing was saved, use the picture's own menu to save it.");
    }
    const resource = { uri: `file:///${encodeURIComponent(name)}`, mimeType: "image/jpeg", blob: url.split(",")[1] };
    const reply = await this.#request("ui/download-file", { contents: [{ type: "resource", resource }] })
      .catch(() => ({ isError: true }));
    if (reply.isError) viewer.tell("The frame was not saved.");
  }

  enlarge(isEnlarged) {
    if (this.#context.availableDisplayModes?.includes("fullscreen")) {
      this.#request("ui/request-display-mode", { mode: isEnlarged ? "fullscreen" : "inline" }).catch(() => {});
    }
  }
}
