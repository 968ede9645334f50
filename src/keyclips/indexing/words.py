"""The subtitle and speech tracks."""

from collections.abc import Generator
from pathlib import Path

import numpy as np

from keyclips import extras
from keyclips.errors import MediaError
from keyclips.indexing import inside
from keyclips.indexing.children import Child
from keyclips.indexing.job import Job
from keyclips.media import sidecars, subtitles
from keyclips.media.sound import sound_blocks
from keyclips.models import catalogue, hub, speech
from keyclips.results import Cue
from keyclips.store import tracks, words

_WINDOW_SECONDS = 120
_EDGE_SECONDS = 3


def index_subtitles(job: Job) -> Generator[None]:
    cues: list[Cue] = []
    problems = []
    with inside.patience():
        for place in job.places:
            for path, language in sidecars.find(Path(place.path)):
                try:
                    cues += subtitles.read_file(path, language)
                except MediaError as error:
                    problems.append(str(error))
    cues += subtitles.read_embedded(job.path, inside.pulse)
    # The same words often come twice, as .srt and .vtt, or in the file and beside it.
    distinct: dict[tuple[float, str], Cue] = {}
    for cue in cues:
        if cue.start < job.info.duration:
            cue = cue._replace(end=min(cue.end, job.info.duration))
            distinct.setdefault((round(cue.start, 1), cue.text), cue)
    note = " ".join(dict.fromkeys(problems)) or (None if distinct else tracks.NO_SUBTITLES)
    if problems and not distinct:
        raise MediaError(note)
    with job.step(1, note=note) as db:
        words.add(db, job.track.id, distinct.values())
    yield


def index_speech(job: Job) -> Generator[None]:
    with job.store.read() as db:
        written = tracks.of_videos(db, [job.track.video_id], "")[job.track.video_id]["subtitles"]
        needless = words.count(db, written.id) > 0
    if needless:
        with job.step(1, note=tracks.HAS_SUBTITLES):
            return
    extras.require("speech", "Speech recognition")
    duration, rate = job.info.duration, speech.SAMPLE_RATE
    start = job.track.progress * duration
    job.start_clock()
    while start < duration:
        # A short rest joins the last window, where the language is known.
        end = start + _WINDOW_SECONDS if duration - start > _WINDOW_SECONDS + 10 else duration
        blocks = sound_blocks(job.path, job.info, (start, end), rate, "mono", inside.pulse)
        sound = np.concatenate([np.zeros((1, 0), np.float32), *blocks], axis=1)[0]
        with inside.patience():
            heard = _transcriber(job).transcribe(sound) if speech.has_voice(sound) else []
        cues = [
            cue._replace(
                start=start + cue.start, end=min(start + max(cue.end, cue.start + 0.1), end)
            )
            for cue in heard
        ]
        if end < duration:
            # A sentence that the window cuts is heard again, whole, in the next one.
            cues = [cue for cue in cues if cue.end < end - _EDGE_SECONDS]
            cut = min((start + cue.start for cue in heard[len(cues) :]), default=end)
            spoken_until = cues[-1].end if cues else start + 1
            end = max(min(cut, end - _EDGE_SECONDS) - 0.5, spoken_until)
        with job.step(end / duration) as db:
            words.add(db, job.track.id, cues)
        start = end
        yield


def _transcriber(job: Job) -> speech.Transcriber:
    """Only a video in which someone speaks makes Whisper download and load."""
    device = speech.usable_device(catalogue.resolve_device(job.settings.device))
    folder = hub.fetch(catalogue.speech_name(job.track.model, device), job.say)
    converted = speech.converted_folder(folder, job.settings.folder("models"))
    if not converted.exists():
        job.say("preparing the speech model")
        converter = Child("converter")  # it needs torch, which should not stay in the worker
        try:
            converter.call(speech.convert, folder, converted)
        finally:
            converter.stop()
    return speech.open_transcriber(converted, device)
