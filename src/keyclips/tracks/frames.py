"""The frames of a pass: from the cache where an earlier pass left them, and else decoded."""

from collections.abc import Callable, Container
from functools import partial

from keyclips.media.frame_cache import CachedReader, FrameCache
from keyclips.media.frames import FrameReader
from keyclips.media.hardware import AcceleratedReader
from keyclips.media.identity import stamp
from keyclips.tracks.kind import Work

_cache = FrameCache()  # it lasts as long as the worker


def drop_cached_frames() -> None:
    global _cache
    _cache = FrameCache()


def open_decoder(work: Work, pulse: Callable[[], None], threads: int) -> FrameReader:
    """After a crash, which may be a driver's, the pass goes on in software."""
    device = work.settings.device
    if work.settings.hardware_decoding and device != "cpu" and not work.track.crashes:
        return AcceleratedReader(work.path, work.info, pulse, threads, device)
    return FrameReader(work.path, work.info, pulse, threads)


def open_frames(
    work: Work, pulse: Callable[[], None], threads: int, keep: Container[int] = ()
) -> CachedReader:
    """`keep` has the minutes whose every second will be read, and is wanted by later passes."""
    decode = partial(open_decoder, work, pulse, threads)
    video = (work.path, stamp(work.path))
    return CachedReader(_cache, video, work.settings.folder("frames"), decode, keep)
