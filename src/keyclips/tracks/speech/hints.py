"""Terms from the screen for Whisper, which otherwise writes "ab bar" for "app bar".

One frame is read for each stretch, and not the screen track, for which speech would have to wait.
"""

import re
import threading
from collections import Counter
from collections.abc import Iterable

from cachetools import cached

from keyclips import extras
from keyclips.media.images import shrunk
from keyclips.runtime import child
from keyclips.tracks.frames import open_frames
from keyclips.tracks.kind import Work

_STRETCH_SECONDS = 60
_SIDE = 1280
_DETECTOR_SIDE = 800
_LEAST_LINES, _MOST_LINES, _MOST_TERMS = 3, 20, 16


def terms(lines: Iterable[str]) -> list[str]:
    """Words that recur, stand in a sentence or are names in code, split as they are spoken."""
    weights: Counter[str] = Counter()
    for line in lines:
        for word in re.findall(r"[A-Za-z]{4,}", line):
            spoken = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", word).lower()
            weights[spoken] += 1 + (len(line.split()) > 2) + (" " in spoken)
    return [term for term, _ in weights.most_common(_MOST_TERMS)]


class ScreenHints:
    def __init__(self, work: Work) -> None:
        self._work = work
        usable = work.info.has_picture and work.settings.screen_text
        self._usable = usable and extras.installed()["screen"]
        self._lines = cached({}, condition=threading.Condition())(self._read_lines)

    def at(self, seconds: float) -> list[str]:
        """Several threads may call it at once."""
        stretch = int(seconds // _STRETCH_SECONDS)
        # A speaker goes on about what was shown a minute ago.
        stretches = [own for own in (stretch, stretch - 1) if own >= 0 and self._usable]
        return terms(line for own in stretches for line in self._lines(own))

    def _read_lines(self, stretch: int) -> list[str]:
        """The longest lines of one frame. A sign or a caption alone is no sign of the topic."""
        from keyclips.models import screen

        start = stretch * _STRETCH_SECONDS
        middle = (start + min(start + _STRETCH_SECONDS, self._work.info.picture_end)) // 2
        with open_frames(self._work, child.pulse, threads=1) as reader:
            if not (frame := next(reader.frames_at([middle]))):
                return []
            picture = frame.rgb(shrunk(frame.size, _SIDE))
        detector, recogniser = screen.bundled(self._work.settings.folder("models"))
        places = detector.find(picture, min(_DETECTOR_SIDE / max(picture.shape), 1))
        lines = [screen.cut_out(picture, place) for place in places]
        lines = [line for line in lines if line.shape[1] >= 3 * line.shape[0]]
        if len(lines) < _LEAST_LINES:
            return []
        longest = sorted(lines, key=lambda line: -line.shape[1])[:_MOST_LINES]
        return [reading.text for reading in map(recogniser.read, longest) if reading.score > 0.9]
