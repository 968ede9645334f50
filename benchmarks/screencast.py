"""On one screencast: what speech and screen text cost, how much of the text is read, and the size
of its transcript over MCP. FOOTAGE is the video."""

import json
import re
import time
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks import harness
from keyclips.media.frames import FrameReader
from keyclips.media.probe import probe
from keyclips.models import catalogue, hub, screen
from keyclips.models.catalogue import cores
from keyclips.models.onnx_session import load_session
from keyclips.models.screen_scripts import OtherScripts
from keyclips.results import Cue
from keyclips.settings import Settings
from keyclips.store.tracks import Track
from keyclips.tracks import KINDS, SCREEN, SPEECH
from keyclips.tracks.kind import Work
from keyclips.tracks.screen.reader import LineReader
from tests.support.clients import connect

_CHECKED_EVERY = 10  # seconds


def _words(lines) -> set[str]:
    return {word for line in lines for word in re.findall(r"[a-z]{4,}", line.lower())}


def _track(kind: str, video: Path) -> tuple[list[Cue], tuple[str, str, str]]:
    track = Track(0, "", kind, "auto", None, KINDS[kind].version)
    work = Work(track, video, probe(video), Settings(), None, lambda text: None)
    began, used = time.monotonic(), time.process_time()
    cues = [cue for batch in KINDS[kind].run(work) for cue in batch.cues]
    return cues, (kind, f"{time.monotonic() - began:.0f}", f"{time.process_time() - used:.0f}")


def _float32_reader() -> LineReader:
    reader = LineReader(Settings().folder("models"), OtherScripts(20))
    reader.detector = screen.Detector(load_session(screen.bundled_model("det"), cores()))
    reader._recogniser = screen.Recogniser(load_session(screen.bundled_model("rec"), cores()))
    return reader


def _recall(video: Path, cues: list[Cue]) -> float:
    """Against reading whole frames in float32: the words that are there at a second and at the next."""
    info, reader = probe(video), _float32_reader()
    seconds = range(0, int(info.picture_end) - 1, _CHECKED_EVERY)
    with FrameReader(video, info) as frames:
        seen = []
        for frame in frames.frames_at([second + n for second in seconds for n in (0, 1)]):
            picture = frame.rgb()
            texts = (reader.read(picture, place) for place in reader.detector.find(picture, 1))
            seen.append(_words(text.text for text in texts if text and text.score > 0.9))
    there = [first & second for first, second in zip(seen[::2], seen[1::2], strict=True)]
    read = [_words(cue.text for cue in cues if cue.start <= s < cue.end) for s in seconds]
    return sum(len(a & b) for a, b in zip(there, read, strict=True)) / sum(map(len, there))


def _transcript_costs(video: Path) -> None:
    tokenizer = Tokenizer.from_file(str(hub.fetch(catalogue.WHISPER_BASE) / "tokenizer.json"))

    def size(text: str) -> tuple[int, int]:
        return len(text.encode()), len(tokenizer.encode(text))

    with connect() as server:

        def pages(**arguments):
            found = [server.call("get_transcript", video=video, **arguments)]
            while start := found[-1].get("next_start"):
                found.append(server.call("get_transcript", video=video, start=start, **arguments))
            return found

        spoken = size(" ".join(s["text"] for p in pages(sources=[SPEECH]) for s in p["segments"]))
        rows = [("the spoken words", "", *spoken, "")]
        for name, sources in {"default": [], SPEECH: [SPEECH], SCREEN: [SCREEN]}.items():
            found = pages(sources=sources)
            cost = size("".join(json.dumps(p, separators=",:", ensure_ascii=False) for p in found))
            rows.append((name, len(found), *cost, f"{cost[1] / spoken[1]:.2f}"))
    harness.report("transcript", ("", "calls", "bytes", "tokens", "times the speech"), rows)


def main() -> None:
    parser = harness.parser(__doc__)
    parts = ["tracks", "recall", "transcript"]
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    args = parser.parse_args()
    harness.use_home(args.work, "screencast", device="cpu")
    if {"tracks", "recall"} & set(args.parts):
        cues, row = _track(SCREEN, args.footage)
        rows = [row, _track(SPEECH, args.footage)[1]] if "tracks" in args.parts else [row]
        harness.report("tracks, with loading", ("", "seconds", "CPU seconds"), rows)
    if "recall" in args.parts:
        print(f"{_recall(args.footage, cues):.1%} of the words in whole frames are read")
    if "transcript" in args.parts:
        harness.run("transcript", args.footage)
        _transcript_costs(args.footage)


if __name__ == "__main__":
    main()
