// Where the page gets its pictures when it is a saved file: everything is inside it.
// `Host`, in host.js, has the same methods.
const jpegUrl = (data) => data && `data:image/jpeg;base64,${data}`;

function download(name, url) {
  element("a", { href: url, download: name }).click();
}

class Saved {
  constructor({ frames, previews, videos }) {
    this.frames = new Map(frames);
    this.previews = new Map(previews);
    this.videos = videos;
  }

  // The nearest time that there is a picture of.
  snap(seconds) {
    const known = [...this.frames.keys(), ...this.previews.keys()];
    return this.playable(seconds) || !known.length ? seconds : nearest(known, seconds);
  }

  playable(seconds) {
    return this.videos.find(({ start, end }) => start <= seconds && seconds < end);
  }

  async thumbnail(seconds) {
    return jpegUrl(this.frames.get(seconds) ?? this.previews.get(seconds));
  }

  async frame(seconds) {
    return jpegUrl(this.frames.get(seconds));
  }

  async video(seconds, clip) {
    const own = this.videos.find(({ rank }) => rank === clip?.rank);
    return own && seconds === clip.peak ? own : this.playable(seconds) ?? own;
  }

  link(seconds) {
    return new URL(`#t=${seconds}`, location.href).href;
  }

  async save(name, url) {
    download(name, url);
  }

  enlarge() {}
}
