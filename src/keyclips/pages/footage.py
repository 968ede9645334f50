"""One video's pictures, clips and facts, in the form that the page takes."""

import base64
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from keyclips.catalog.clocks import clocks_of
from keyclips.library import Library
from keyclips.media import stills
from keyclips.media.export import Preview, preview_mp4
from keyclips.pages.marks import matched_words
from keyclips.present.page import curve
from keyclips.results import Backdrop
from keyclips.runtime.caller import Caller
from keyclips.selection.timeline import Range, subtract
from keyclips.states import State
from keyclips.store import pictures
from keyclips.tracks import PICTURE, word_kinds

_LONGEST_SECONDS = 20
# Played before and after a clip. With sound it is more, so that a sentence is heard whole.
_SILENT_MARGINS, _SOUND_MARGINS = (1, 1), (2, 3)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Footage:
    def __init__(self, library: Library, caller: Caller, video: str) -> None:
        """Raises unless the caller may read the video."""
        self._library, self._caller = library, caller
        self.video = library.catalog.find(caller, video)
        (self._tracks,) = library.jobs.tracks([self.video])

    def describe(self, backdrop: Backdrop) -> dict[str, Any]:
        info = self.video.info
        span = (backdrop.span[0], min(backdrop.span[1], info.picture_end))
        with self._library.store.read() as db:
            clocks = clocks_of(db, [self.video])[self.video.id]
        return {
            "name": self.video.path.name,
            "size": (info.width, info.height),
            "clock": clocks[0].runs if len(clocks) == 1 and clocks[0].has_time else [],
            "has_source": not self.video.source,
            "query": backdrop.query,
            "options": backdrop.options,
            "span": span,
            "gaps": subtract(span, backdrop.ranges),
            "curve": curve.lines(backdrop),
            "hits": [(cue.start, cue.end, source) for source, cue in backdrop.hits],
            "words": matched_words(backdrop.query, (cue.text for _, cue in backdrop.hits)),
            "warnings": list(self._warnings()),
        }

    def _warnings(self) -> Iterator[str]:
        """For people. A result's notes tell an agent what to call next."""
        if self.video.info.warning:
            yield self.video.info.warning
        if self.video.source:
            yield "The video's file is away, so only small previews are shown and nothing plays."
        if PICTURE in self._tracks and self._tracks[PICTURE].level < State.READY.level:
            yield "Indexing has not finished, so brief events may be missing."
        words = (self._tracks[kind] for kind in word_kinds() if kind in self._tracks)
        if unread := [track.kind for track in words if not track.level]:
            yield f"Not all of the words were searched: {', '.join(unread)}."

    def previews(self, times: Iterable[float]) -> list[tuple[float, str] | None]:
        """The index's own small JPEG for each time, with the time at which it was taken."""
        track = self._tracks.get(PICTURE)
        with self._library.store.read() as db:
            found = [pictures.preview(db, track.id, time) if track else None for time in times]
        return [pair and (round(pair[0], 3), _base64(pair[1])) for pair in found]

    def frames(self, times: Sequence[float], max_side: int, most_bytes: int) -> dict[float, str]:
        """A JPEG from the source for each of the rising times."""
        look = stills.Look(max_side, len(times), labels=False, most_bytes=most_bytes)
        shown = self._decode(stills.show, tuple(times), look)
        decoded = [(time, jpeg) for (time, _), jpeg in zip(shown.frames, shown.jpegs, strict=True)]
        return {
            time: _base64(max((p for p in decoded if p[0] <= time + 0.001), default=decoded[0])[1])
            for time in times
        }

    def playable(self, clip: Range, peak: float, bounds: Range, limits: Preview) -> dict[str, Any]:
        """An MP4 of the clip and a little around it, within `bounds`. Of a long clip, the part
        around its peak."""
        before, after = _SOUND_MARGINS if self.video.info.has_sound else _SILENT_MARGINS
        first, last = max(clip[0] - before, bounds[0]), min(clip[1] + after, bounds[1])
        start = max(first, min(peak - _LONGEST_SECONDS / 3, last - _LONGEST_SECONDS))
        span = (start, min(last, start + _LONGEST_SECONDS))
        return {
            "start": span[0],
            "end": span[1],
            "mp4": _base64(self._decode(preview_mp4, span, limits)),
        }

    def _decode[T](self, function: Callable[..., T], *arguments: Hashable) -> T:
        library, video = self._library, self.video
        if video.source:
            raise video.source_error()
        return library.tasks.run(
            self._caller,
            (function, video.id, arguments),
            "decoding",
            lambda task: library.decoder.call(task, function, video.path, video.info, *arguments),
            video_id=video.id,
        )
