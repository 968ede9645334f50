"""The subtitle track: the video's text streams, and the subtitle files beside its copies.

A subtitle file belongs to its folder, not to the video's content. So a track's variant lists the
copies whose files it holds, and only a caller who may read all of them gets that track.
"""

import json
from collections.abc import Generator, Sequence
from pathlib import Path

from keyclips.errors import MediaError
from keyclips.media import sidecars
from keyclips.results import Cue
from keyclips.runtime import child
from keyclips.states import Outcome
from keyclips.store.tracks import Track
from keyclips.tracks.kind import Batch, Context, Kind, Spec, Stage, Work
from keyclips.video import Video


def _spec_of(copies: Sequence[Path]) -> Spec:
    signatures = {
        str(path): found for path in sorted(copies) if (found := sidecars.signature(path))
    }
    return Spec(json.dumps(list(signatures)), "\n".join(signatures.values()))


class Subtitles(Kind):
    name = "subtitles"
    stages = (Stage(order=20, weight=0.001),)
    holds_words = True

    def spec_for(self, context: Context, spec: Spec) -> Spec | None:
        return _spec_of(context.video.files) if context.video.files else None

    def files_of(self, track: Track) -> Sequence[str]:
        return list(json.loads(track.variant))

    def may_stand_in(self, track: Track, video: Video) -> bool:
        return {place.path for place in video.locations}.issuperset(self.files_of(track))

    def replaces(self, new: Track, old: Track) -> bool:
        """Also a track whose files were edited or deleted, but not one whose drive is away."""
        copies = [Path(path) for path in self.files_of(old)]
        edited = all(map(Path.exists, copies)) and not self.fits(old, _spec_of(copies))
        return super().replaces(new, old) or edited

    def run(self, work: Work) -> Generator[Batch]:
        from keyclips.media import subtitles

        cues: list[Cue] = []
        problems = []
        with child.computing():
            for copy in self.files_of(work.track):
                for path, language in sidecars.find(Path(copy)):
                    try:
                        cues += subtitles.read_file(path, language)
                    except MediaError as error:
                        problems.append(str(error))
        cues += subtitles.read_embedded(work.path, child.pulse)
        # The same words often come twice, as .srt and .vtt, or in the file and beside it.
        distinct: dict[tuple[float, str], Cue] = {}
        for cue in cues:
            if cue.start < work.info.duration:
                cue = cue._replace(end=min(cue.end, work.info.duration))
                distinct.setdefault((round(cue.start, 1), cue.text), cue)
        note = " ".join(dict.fromkeys(problems))
        if distinct:
            outcome = Outcome.PARTIAL if problems else Outcome.WHOLE
            yield Batch(1, list(distinct.values()), outcome=outcome, note=note or None)
        elif problems:
            raise MediaError(note)
        else:
            yield Batch(1, outcome=Outcome.EMPTY, note="none found")
