"""Run one pass over a video's pictures: decode in lanes, embed, and commit chunk by chunk."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice

import numpy as np

from keyclips.indexing import inside, passes
from keyclips.indexing.job import Job
from keyclips.indexing.lanes import in_turn
from keyclips.indexing.passes import Draft, Pass
from keyclips.media.frames import FrameReader, keyframe_times
from keyclips.models.catalogue import cores, resolve_device
from keyclips.models.encoder import ImageTower, open_encoder
from keyclips.store import pictures, tracks
from keyclips.store.pictures import CHUNK_SECONDS, Chunk
from keyclips.store.tracks import SupersededError

_DAMAGED = "The file is partial: parts of it cannot be decoded, and were skipped."


def lane_count(on_gpu: bool) -> int:
    """A GPU waits for the decoders, and so does a CPU where the picture is still. Lanes share
    cores with less waste than a decoder's own threads do."""
    return min(cores(), 24) if on_gpu else min(cores(), 2)


def index_pictures(job: Job) -> Generator[None]:
    with inside.patience():
        encoder = open_encoder(job.track.model, job.settings, job.say)
        if job.track.recipe not in (None, encoder.recipe):
            with job.store.write() as db:
                tracks.restart(db, job.track, None)
            raise SupersededError
        if not job.track.revision:
            job.say("loading the encoder")
        tower = encoder.images()
        on_gpu = resolve_device(job.settings.device).startswith("cuda")

    with job.store.read() as db:
        levels = pictures.levels(db, job.track.id)
    level, method = _next_pass(job, tower, straight=on_gpu and job.track.level < 2)
    count = math.ceil(job.info.picture_end / CHUNK_SECONDS)
    todo = [number for number in range(count) if levels.get(number, 0) < level]
    if not todo:
        with job.step(1, level, recipe=encoder.recipe):
            return
    runs = np.array_split(todo, min(lane_count(on_gpu), len(todo)))
    threads = min(max(cores() // len(runs), 1), 4)
    lanes = [partial(_drafts, job, method, run.tolist(), threads) for run in runs]

    job.start_clock()
    with closing(in_turn(lanes)) as drafts:
        for done, (draft, damaged) in enumerate(drafts, count - len(todo) + 1):
            with inside.patience():
                chunk = _embedded(draft, tower, level)
            note = _DAMAGED if damaged else job.track.note
            with job.step(done / count, level, recipe=encoder.recipe, note=note) as db:
                pictures.save(db, job.track.id, chunk, draft.previews)
            yield


def _next_pass(job: Job, tower: ImageTower, *, straight: bool) -> tuple[int, Pass]:
    end = job.info.picture_end
    if straight:
        return 3, passes.Survey(end, tower.size, everything=True)
    if job.track.level == 0:
        return 1, passes.Sparse(end, tower.size, keyframe_times(job.path, job.info, inside.pulse))
    if job.track.level == 1:
        return 2, passes.Survey(end, tower.size, everything=False)
    return 3, passes.Rest(end, tower.size)


def _drafts(
    job: Job, method: Pass, numbers: Sequence[int], threads: int, pulse: Callable[[], None]
) -> Iterator[tuple[Draft, bool]]:
    def stored(number: int) -> Chunk | None:
        pulse()
        with job.store.read() as db:
            return next(iter(pictures.load(db, job.track.id, number)), None)

    plans = [method.times(number, stored(number)) for number in numbers]
    # A sample may stand a moment before its chunk begins, and times must never fall.
    times = np.maximum.accumulate([0, *chain.from_iterable(plans)])[1:].tolist()
    with FrameReader(job.path, job.info, pulse, threads) as reader:
        frames = reader.frames_at(times)
        for number, plan in zip(numbers, plans, strict=True):
            seen = zip(plan, islice(frames, len(plan)), strict=True)
            draft = method.draft(number, stored(number), seen)
            if draft.changes:
                changed = draft.samples["time"][[c.sample for c in draft.changes]].tolist()
                with FrameReader(job.path, job.info, pulse, threads) as again:
                    method.add_close_ups(draft, again.frames_at(changed))
            yield draft, reader.met_damage


def _embedded(draft: Draft, tower: ImageTower, level: int) -> Chunk:
    parts = [] if draft.known is None else [draft.known]
    if draft.pictures or not parts:
        # A minute with nothing to decode is stored too, so that it is not tried for ever.
        black = np.zeros((*(tower.size or (224, 224)), 3), np.uint8)
        parts.append(tower.encode(draft.pictures or [black]))
    return Chunk(draft.number, level, draft.samples, np.concatenate(parts), draft.close_ups)
