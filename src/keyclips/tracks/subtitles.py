"""The subtitle track: the video's text streams, and the subtitle files beside its copies.

A subtitle file belongs to its folder, not to the video's content. So a track's variant lists the
copies whose files it holds, and only a caller who may read all of them gets that track.
"""

import json
from collections.abc import Generator, Sequence
from pathlib import Path

from keyclips.errors import MediaError
from keyclips.media import sidecars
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
    version = 2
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
        from keyclips.media import subtitle_choice, subtitles

        copies = [Path(copy) for copy in self.files_of(work.track)]
        streams, problems = [], []
        with child.computing():
            for path, language, forced in (f for copy in copies for f in sidecars.find(copy)):
                try:
                    cues = subtitles.read_file(path, language, work.info.frame_rate or None)
                    streams += subtitle_choice.by_language(cues, forced=forced)
                except MediaError as error:
                    if not sidecars.may_be_other(path):
                        problems.append(str(error))
        streams += subtitles.read_embedded(work.path, child.pulse)
        with child.computing():
            spoken = subtitles.spoken_language(work.path) if len(streams) > 1 else None
            cues = subtitle_choice.merged(streams, spoken, work.info.duration)
        if problems and not cues:
            raise MediaError(" ".join(dict.fromkeys(problems)))
        problems += [note for copy in copies for note in sidecars.unused(copy)]
        if streams and not cues and any(stream.cues for stream in streams):
            problems.append("The subtitles start after the video ends, so none are used.")
        if problems:
            yield Batch(1, cues, outcome=Outcome.PARTIAL, note=" ".join(dict.fromkeys(problems)))
        elif cues:
            yield Batch(1, cues, outcome=Outcome.WHOLE)
        else:
            yield Batch(1, outcome=Outcome.EMPTY, note="none found")
