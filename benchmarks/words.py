"""Speech against stock transformers, the cost of screen text, and questions that need words."""

import json
import random
import re
import subprocess
from functools import partial
from pathlib import Path

import jiwer
import numpy as np

import keyclips
from benchmarks import footage, harness
from benchmarks.footage import is_right
from keyclips.media import sidecars, subtitles
from keyclips.media.probe import probe
from keyclips.media.sound import sound_blocks
from keyclips.models import catalogue, hub, speech
from keyclips.models.voice_activity import SAMPLE_RATE, utterances
from keyclips.results import Cue
from keyclips.settings import Settings
from tests.support import videos

# What is said or shown, and a question that only those words answer.
_FACTS = [
    ("The quarterly budget was approved by the board on Tuesday", "Who approved the budget?"),
    ("Our warehouse in Portland closes for repairs next winter", "Which warehouse is closing?"),
    ("Please send your passport to the embassy before Friday", "Where should passports be sent?"),
    ("The doctor recommends drinking water before every meal", "What does the doctor recommend?"),
    ("Tickets for the concert cost forty dollars at the door", "How much is a concert ticket?"),
    ("The library will open a new reading room for children", "What is the library opening?"),
    (
        "Maria leads the migration of the billing database",
        "Who is in charge of the database migration?",
    ),
    ("The wifi password for guests is sunflower", "What's the guest wifi password?"),
    ("Churn fell after we changed the onboarding emails", "Why did churn go down?"),
    (
        "Reimbursement claims are due within thirty days",
        "What is the deadline for reimbursement claims?",
    ),
    ("The treaty was signed in Vienna after long talks", "In which city was the treaty signed?"),
    ("Backups run every night and are kept for a year", "How long do we keep backups?"),
    ("Replacement filter: order code QX-7731", "What is the order code for the filter?"),
    ("Incident INC-20448 root cause: expired certificate", "What caused INC-20448?"),
    ("Fire assembly point: north car park", "Where do we assemble if there is a fire?"),
    ("Release 4.2 ships on 9 March", "When does release 4.2 ship?"),
    ("Maximum torque 38 Nm", "What is the maximum torque?"),
    ("Homework: chapters 5 and 6", "Which chapters are set as homework?"),
]


def _tokens(text: str) -> list[str]:
    return re.findall(r"[a-z0-9']+", re.sub(r"^[A-Z]+:", "", text).lower().replace("\u2019", "'"))


def _start_errors(heard: list[Cue], written: list[Cue]) -> list[float]:
    """For each cue heard, how far its start lies outside the subtitle that has its first word."""
    places = [cue for cue in written for _ in _tokens(cue.text)]
    firsts = np.cumsum([0, *(len(_tokens(cue.text)) for cue in heard)])
    said, meant = (" ".join(w for c in cues for w in _tokens(c.text)) for cues in (heard, written))
    errors = []
    for part in jiwer.process_words(meant, said).alignments[0]:
        for cue, first in zip(heard, firsts, strict=False):
            if part.type == "equal" and part.hyp_start_idx <= first < part.hyp_end_idx:
                place = places[part.ref_start_idx + first - part.hyp_start_idx]
                errors.append(max(place.start - cue.start, cue.start - place.end, 0))
    return errors


def _speech(folder: Path, work: Path) -> None:
    from transformers import pipeline

    harness.use_home(work, "words", device="cpu")
    model = hub.fetch(catalogue.WHISPER_BASE)
    stock = pipeline("automatic-speech-recognition", str(model))
    ours = speech.open_transcriber(catalogue.WHISPER_BASE, Settings(), print)
    files = sorted(folder.glob("*.mp4"))
    written = [subtitles.read_file(sidecars.find(path)[0][0], None) for path in files]
    sounds = [
        np.hstack(
            list(sound_blocks(path, info, (0, info.duration), SAMPLE_RATE, "mono", lambda: None))
        )[0]
        for path, info in zip(files, map(probe, files), strict=True)
    ]
    methods = {
        "transformers": lambda sound: [Cue(0, 0, stock(sound, return_timestamps=True)["text"])],
        "keyclips": lambda sound: ours.transcribe(sound, utterances(sound)),
    }
    rows, taken = [], {}
    for name, method in methods.items():
        method(sounds[1])
        heard: list[list[Cue]] = []
        taken[name] = harness.seconds(partial(heard.extend, map(method, sounds)))
        meant, said = (
            [" ".join(w for c in cues for w in _tokens(c.text)) for cues in side]
            for side in (written, heard)
        )
        speed = f"{taken['transformers'] / taken[name]:.1f}x"
        rows.append((name, f"{taken[name]:.1f}", speed, f"{jiwer.wer(meant, said):.1%}"))
    harness.report("speech, models loaded", ("", "seconds", "speed", "word error rate"), rows)
    errors = [error for pair in zip(heard, written, strict=True) for error in _start_errors(*pair)]
    print(
        f"{len(errors)} starts checked against the subtitles; the worst is {max(errors):.2f} s off"
    )


def _screen_cost(folder: Path, work: Path) -> None:
    clips = json.loads((folder / "sources.json").read_bytes())["clips"]
    names = [
        name
        for name, clip in clips.items()
        if clip["kind"] not in ("screen", "lecture") and clip["seconds"] < 30
    ]
    video = footage.joined(
        work / "no-text.mp4", [folder / "clips" / n for n in random.Random(0).sample(names, 22)]
    )
    harness.use_home(work, "words", empty=True, screen_text="false")
    pictures = harness.seconds(partial(harness.run, "index", video))
    harness.use_home(work, "words")
    text = harness.seconds(partial(harness.run, "index", video))
    print(
        f"\nScreen text on camera footage adds {text:.1f} s to {pictures:.1f} s: {text / pictures:.0%}"
    )


def _with_words(base: footage.Labelled, work: Path, kind: str) -> tuple[Path, list[footage.Json]]:
    """The facts, spread over the splice: the first twelve spoken or subtitled, the rest on slides."""
    starts = random.Random(1).sample(range(5, int(base.seconds) - 10, 12), len(_FACTS))
    target, facts = work / f"words-{kind}.mp4", list(zip(starts, _FACTS, strict=True))
    if not (slides := work / "words-subtitled.mp4").exists():
        inputs, graph = [], "[0]null"
        for n, (start, (text, _)) in enumerate(facts[12:], 1):
            videos.slide("Notes", text).resize((640, 360)).save(work / f"slide-{n}.png")
            inputs += ["-i", work / f"slide-{n}.png"]
            graph += f"[v{n}];[v{n}][{n}]overlay=enable='between(t,{start + 0.4},{start + 3.4})'"
        footage.ffmpeg(
            slides, "-i", base.path, *inputs, f"-filter_complex {graph} -preset veryfast -g 125"
        )
        videos.srt(
            slides.with_suffix(".srt"), *sorted((s, s + 4, text) for s, (text, _) in facts[:12])
        )
    inputs, graph = [], ""
    for n, (start, (text, _)) in enumerate(facts[:12], 1):
        subprocess.run(
            ["espeak-ng", "-v", "en-us", "-s", "140", "-w", work / f"say-{n}.wav", text], check=True
        )
        inputs += ["-i", work / f"say-{n}.wav"]
        graph += f"[{n}]adelay={start * 1000}[a{n}];"
    graph += "".join(f"[a{n}]" for n in range(1, 13)) + "amix=12:normalize=0"
    footage.ffmpeg(target, "-i", slides, *inputs, f"-filter_complex {graph} -c:v copy")
    asked = [
        {"kind": "words", "text": question, "spans": [[s, s + 4]]} for s, (_, question) in facts
    ]
    return target, asked


def _questions(folder: Path, work: Path) -> None:
    base, rows = footage.splice(folder, work, 2, 5), []
    harness.use_home(work, "words", empty=True, index_until="ready")
    for kind in ("spoken", "subtitled"):
        video, asked = _with_words(base, work, kind)
        with harness.peak_memory() as peak:
            harness.run("index", video)

        def found(query: footage.Json, top: int, video: Path = video) -> bool:
            clips = keyclips.select_key_clips(video, query["text"], preview=False).clips
            return any(is_right(t, query) for c in clips if c.rank <= top for t in c.frame_seconds)

        counts = (f"{sum(found(q, top) for q in asked)} of {len(asked)}" for top in (8, 1))
        rows.append((f"{kind}, and slides", *counts, f"{peak[0]:.0f}"))
    harness.report("questions that need words", ("", "found", "ranked first", "peak MB"), rows)


def main() -> None:
    parts = {
        "speech": lambda f, w: _speech(f / "speech", w),
        "screen": _screen_cost,
        "questions": _questions,
    }
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.footage, args.work)


if __name__ == "__main__":
    main()
