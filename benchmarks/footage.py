"""Long videos with known answers, built from a folder of labelled clips. Needs ffmpeg.

docs/performance.md describes the folder. A query has a `kind` (scene, question, event or absent),
its `text`, and `spans`: a moment inside any of them is a right one.
"""

import json
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keyclips.media.probe import probe

Json = dict[str, Any]

_SLACK_SECONDS = {"event": 2, "present": 1.001}


@dataclass(frozen=True)
class Labelled:
    path: Path
    seconds: float
    queries: list[Json]

    def of(self, *kinds: str) -> list[Json]:
        return [query for query in self.queries if query["kind"] in kinds]


def is_right(seconds: float, query: Json) -> bool:
    slack = _SLACK_SECONDS.get(query["kind"], 0)
    return any(start - slack <= seconds < end + slack for start, end in query["spans"])


def continuous(folder: Path) -> list[Labelled]:
    """Unbroken footage. Its kinds are present, absent, and passage: someone comes or goes."""
    videos = []
    for label in json.loads((folder / "labels.json").read_bytes())["videos"].values():
        queries = [query | {"kind": "present"} for query in label["queries"]]
        queries += [{"kind": "absent", "text": text, "spans": []} for text in label["absent"]]
        queries += [{"kind": "passage", "spans": [span]} for span in label.get("people", ())]
        path = (folder / label["path"]).resolve()
        videos.append(Labelled(path, probe(path).duration, queries))
    return videos


def ffmpeg(target: Path, *arguments: str | Path) -> Path:
    """Makes `target` unless it is there. Strings are split into options; paths stay whole."""
    if not target.exists():
        parts = [x for a in arguments for x in (a.split() if isinstance(a, str) else [str(a)])]
        draft = target.with_stem(f"draft-{target.stem}")
        subprocess.run(["ffmpeg", "-v", "error", "-y", *parts, str(draft)], check=True)
        draft.replace(target)
    return target


def joined(target: Path, parts: list[Path], codec: str = "-c copy") -> Path:
    playlist = target.with_suffix(".txt")
    playlist.write_text("".join(f"file '{path.absolute()}'\n" for path in parts), encoding="utf-8")
    return ffmpeg(target, "-f concat -safe 0 -i", playlist, codec)


def _arranged(lengths: dict[str, float], seed: int, minutes: float | None) -> list[Json]:
    shuffle = random.Random(seed)
    wanted = minutes * 60 if minutes else sum(lengths.values()) - 0.01
    placed: list[Json] = []
    now = 0.0
    while now < wanted:
        for name in shuffle.sample(sorted(lengths), len(lengths)):
            if now < wanted:
                placed.append({"name": name, "start": now, "end": round(now + lengths[name], 2)})
                now = placed[-1]["end"]
    return placed


def _queries(placed: list[Json], labels: Json) -> list[Json]:
    found = [{"kind": "absent", "text": text, "spans": []} for text in labels["absent"]]
    for name, label in labels["clips"].items():
        if spans := [[clip["start"], clip["end"]] for clip in placed if clip["name"] == name]:
            choices = {"options": label["options"], "answer": label["answer"]}
            found.append({"kind": "scene", "text": label["query"], "spans": spans})
            found.append({"kind": "question", "text": label["question"], "spans": spans, **choices})
            for event in label["events"]:
                moved = [[start + event["start"], start + event["end"]] for start, _ in spans]
                found.append({"kind": "event", "text": event["query"], "spans": moved})
    return found


def splice(
    footage: Path,
    work: Path,
    seed: int = 0,
    minutes: float | None = None,
    height: int | None = None,
    labels: Path | None = None,
) -> Labelled:
    """Shuffled clips end to end: copied, or with `height` encoded as a recorder would."""
    clips = json.loads((footage / "sources.json").read_bytes())["clips"]
    placed = _arranged({name: clip["seconds"] for name, clip in clips.items()}, seed, minutes)
    codec = f"-vf scale=-2:{height},fps=30 -c:v libx264 -preset veryfast -g 150 -sc_threshold 0"
    path = joined(
        work / f"splice-{seed}-{minutes or 'all'}-{height or 'copy'}.mp4",
        [footage / "clips" / clip["name"] for clip in placed],
        codec if height else "-c copy",
    )
    known = json.loads((labels or footage / "labels.json").read_bytes())
    return Labelled(path, placed[-1]["end"], _queries(placed, known))


def still_camera(footage: Path, work: Path, minutes: int = 60) -> Labelled:
    """One view with sensor noise, in which other clips appear for 2 s in a ninth of the frame."""
    labels = json.loads((footage / "labels.json").read_bytes())["clips"]
    chance = random.Random(0)
    scene, *visitors = (footage / "clips" / name for name in chance.sample(sorted(labels), 13))
    view = ffmpeg(work / "view.png", "-i", scene, "-frames:v 1")
    encoding = "-t 20 -r 25 -c:v libx264 -preset veryfast -g 250 -sc_threshold 0 -pix_fmt yuv420p"
    noisy = "format=yuv420p,noise=alls=5:allf=t"
    calm = ffmpeg(work / "calm.mp4", "-loop 1 -i", view, f"-vf {noisy}", encoding)
    parts, queries = [calm] * (minutes * 3), []
    for visitor, slot in zip(visitors, chance.sample(range(len(parts)), 12), strict=True):
        at, x, y = round(chance.uniform(1, 17), 2), chance.randrange(400), chance.randrange(220)
        inset = f"[1]trim=1:3,setpts=PTS-STARTPTS+{at}/TB,scale=214:120[v]"
        graph = f"-filter_complex {inset};[0][v]overlay={x}:{y}:eof_action=pass,{noisy}"
        target = work / f"visit-{visitor.stem}.mp4"
        parts[slot] = ffmpeg(target, "-loop 1 -i", view, "-i", visitor, graph, encoding)
        span = [slot * 20 + at, slot * 20 + at + 2]
        queries.append({"kind": "planted", "text": labels[visitor.name]["query"], "spans": [span]})
    return Labelled(joined(work / f"still-{minutes}.mp4", parts), minutes * 60, queries)
