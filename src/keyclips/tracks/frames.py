"""The frames of a pass: from the cache where an earlier pass left them, and else decoded."""

from collections.abc import Callable, Container
from functools import partial

from keyclips.media.frame_cache import CachedReader, FrameCache
from keyclips.media.frames import FrameReader
from keyclips.media.identity import stamp
from keyclips.tracks.kind import Work

_cache = FrameCache()  # it lasts as long as the worker


def open_frames(
    work: Work, pulse: Callable[[], None], threads: int, keep: Container[int] = ()
) -> CachedReader:
    """`keep` has the minutes whose every second will be read, and is wanted by later passes."""
    decode = partial(FrameReader, work.path, work.info, pulse, threads)
    video = (work.path, stamp(work.path))
    return CachedReader(_cache, video, work.settings.folder("frames"), decode, keep)
