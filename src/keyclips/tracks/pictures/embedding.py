"""Run one pass over a video's pictures: decode in lanes, and embed chunk by chunk."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice

import numpy as np

from keyclips.media.frames import keyframe_times
from keyclips.models.catalogue import cores, resolve_device
from keyclips.models.encoder import EncoderCache, ImageTower
from keyclips.runtime import child
from keyclips.states import Outcome
from keyclips.store.codes import Regions
from keyclips.store.pictures import CHUNK_SECONDS, Chunk
from keyclips.tracks.frames import open_frames
from keyclips.tracks.kind import Batch, RecipeChangedError, Work
from keyclips.tracks.lanes import in_turn
from keyclips.tracks.pictures import passes
from keyclips.tracks.pictures.passes import Draft, Pass

_DAMAGED = "The file is partial: parts of it cannot be decoded, and were skipped."

_encoders = EncoderCache()  # the worker keeps its encoder from one pass to the next


def lane_count(on_gpu: bool) -> int:
    """A GPU waits for the decoders, and so does a CPU where the picture is still. Lanes share
    cores with less waste than a decoder's own threads do."""
    return min(cores(), 24) if on_gpu else min(cores(), 2)


def embed(work: Work) -> Generator[Batch]:
    with child.computing():
        encoder = _encoders.open(work.track.variant, work.settings, work.say)
        if work.track.recipe not in (None, encoder.recipe):
            raise RecipeChangedError
        if not work.track.revision:
            work.say("loading the encoder")
        tower = encoder.images()
        on_gpu = resolve_device(work.settings.device).startswith("cuda")

    levels = work.stored.chunk_levels(work.track.id)
    level, method = _next_pass(work, tower, straight=on_gpu and work.track.level < 2)
    count = math.ceil(work.info.picture_end / CHUNK_SECONDS)
    numbers = work.steps(CHUNK_SECONDS, work.info.picture_end)
    todo = [number for number in numbers if levels.get(number, 0) < level]
    if not todo:
        yield Batch(1, level=level, recipe=encoder.recipe)
        return
    runs = np.array_split(todo, min(lane_count(on_gpu), len(todo)))
    threads = min(max(cores() // len(runs), 1), 4)
    lanes = [partial(_drafts, work, method, run.tolist(), threads) for run in runs]

    with closing(in_turn(lanes)) as drafts:
        for done, (draft, damaged) in enumerate(drafts, count - len(todo) + 1):
            with child.computing():
                chunk = _embedded(draft, tower, level)
            yield Batch(
                done / count,
                chunk=chunk,
                previews=draft.previews,
                outcome=Outcome.PARTIAL if damaged else None,
                note=_DAMAGED if damaged else None,
                recipe=encoder.recipe,
                level=level,
            )


def _next_pass(work: Work, tower: ImageTower, *, straight: bool) -> tuple[int, Pass]:
    if straight:
        return 3, passes.Survey(work.info, tower.size, everything=True)
    if work.track.level == 0:
        keyframes = keyframe_times(work.path, work.info, child.pulse, work.span)
        return 1, passes.Sparse(work.info, tower.size, keyframes)
    if work.track.level == 1:
        return 2, passes.Survey(work.info, tower.size, everything=False)
    return 3, passes.Rest(work.info, tower.size)


def _drafts(
    work: Work, method: Pass, numbers: Sequence[int], threads: int, pulse: Callable[[], None]
) -> Iterator[tuple[Draft, bool]]:
    def stored(number: int) -> Chunk | None:
        pulse()
        return work.stored.chunk(work.track.id, number)

    plans = [method.times(number, stored(number)) for number in numbers]
    # A sample may stand a moment before its chunk begins, and times must never fall.
    times = np.maximum.accumulate([0, *chain.from_iterable(plans)])[1:].tolist()
    keep = numbers if isinstance(method, passes.Survey) else ()
    with open_frames(work, pulse, threads, keep) as reader:
        frames = reader.frames_at(times)
        for number, plan in zip(numbers, plans, strict=True):
            seen = zip(plan, islice(frames, len(plan)), strict=True)
            draft = method.draft(number, stored(number), seen)
            if len(blobs := method.blobs_to_cut(draft)):
                moving = draft.samples["time"][blobs["sample"]].tolist()
                with open_frames(work, pulse, threads) as again:
                    method.add_cut_outs(draft, blobs, again.frames_at(moving))
            yield draft, reader.met_damage


def _embedded(draft: Draft, tower: ImageTower, level: int) -> Chunk:
    old, pictures = draft.old, draft.pictures
    if not old and not pictures:
        # A minute with nothing to decode is stored too, so that it is not tried for ever.
        pictures = [np.zeros((*(tower.size or (224, 224)), 3), np.uint8)]
    frames, small = ([old.vectors], [old.cut_outs]) if old else ([], [])
    regions = old.regions if old else None
    if pictures or draft.cut_outs:
        new, cut = np.split(tower.encode(pictures + draft.cut_outs), [len(pictures)])
        frames.append(new[:, 0])
        small.append(cut[:, 0])
        if len(new) and new.shape[1] > 1:
            regions = regions + Regions.of(new) if regions else Regions.of(new)
    vectors, cut_outs = np.concatenate(frames), np.concatenate(small)
    return Chunk(draft.number, level, draft.samples, vectors, draft.blobs, cut_outs, regions)
