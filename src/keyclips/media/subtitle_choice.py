"""Of several sets of subtitles for one video, which to show and which only to search."""

from collections.abc import Sequence
from itertools import groupby

from keyclips.media import languages
from keyclips.media.cues import SAME_WORDS, CueIndex
from keyclips.media.subtitles import Stream
from keyclips.results import Cue

_MOST_COMPARED = 50


def by_language(cues: list[Cue], *, forced: bool) -> list[Stream]:
    """A file's cues. Players prefer a file to the video's own streams."""
    groups = groupby(cues, key=lambda cue: cue.language)
    return [Stream(list(group), forced, default=not forced) for _, group in groups]


def _repeats(cues: list[Cue], others: list[Cue]) -> bool:
    index, sample = CueIndex(others), cues[:: len(cues) // _MOST_COMPARED + 1]
    return sum(map(index.share_of, sample)) >= SAME_WORDS * len(sample)


def merged(streams: Sequence[Stream], spoken: str | None, duration: float) -> list[Cue]:
    """The main set is a full one, in the language spoken if there is one. Another set is main as
    well if it adds to that, and not if it is a translation or the same words again."""

    def unsuitability(stream: Stream) -> tuple[bool, ...]:
        foreign = languages.differ(stream.cues[0].language, spoken)
        return stream.forced, foreign, not stream.default, not any(c.speaker for c in stream.cues)

    kept: list[Cue] = []
    for stream in sorted((stream for stream in streams if stream.cues), key=unsuitability):
        language = languages.code(stream.cues[0].language)
        shown = [cue for cue in kept if cue.main]
        translation = bool(shown) and language not in (None, languages.code(shown[0].language))
        main = not translation and not _repeats(stream.cues, shown)
        # The same cues often come twice, as .srt and .vtt, or in the file and beside it.
        known = set() if translation else {(round(cue.start, 1), cue.text) for cue in kept}
        kept += [
            cue._replace(end=min(cue.end, duration), main=main)
            for cue in stream.cues
            if cue.start < duration and (round(cue.start, 1), cue.text) not in known
        ]
    return kept
