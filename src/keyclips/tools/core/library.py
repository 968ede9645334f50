"""What `search_videos` searches, and how its findings become a result."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from keyclips.clock import format_time, parse_time
from keyclips.errors import InputError, MediaError
from keyclips.indexing.job import intact
from keyclips.media import images, stills
from keyclips.media.identity import stamp
from keyclips.models import queries
from keyclips.models.encoder import Encoder
from keyclips.results import WORDS_NOTICE, Moment, Moments
from keyclips.store import tracks
from keyclips.store.videos import StoredVideo
from keyclips.tools.arguments import span_of
from keyclips.tools.caller import Caller
from keyclips.tools.core import admission, demand, lookup, pictures, searching, status, wording
from keyclips.tools.core.access import Access, to_path
from keyclips.tools.core.admission import Video
from keyclips.tools.core.searching import Found
from keyclips.tools.core.session import Session
from keyclips.tools.core.status import WORD_KINDS, Tracks
from keyclips.tools.core.tasks import Task

_SHEET_MOMENTS = 30


@dataclass(frozen=True)
class Scope:
    videos: dict[str, StoredVideo]
    tracks: dict[str, dict[str, tracks.Track]]
    sources: Sequence[str]
    notes: list[str]


def scope(session: Session, caller: Caller, video: str | None, sources: Sequence[str]) -> Scope:
    notes = []
    if video:
        found = lookup.find(session, caller, video)
        words_only = bool(sources) and "picture" not in sources
        demand.usable(session, caller, found, caller.deadline(), thorough=words_only)
        stored = [Access(session, caller).visible(found.stored) or found.stored]
    else:
        stored, gone = _present(session, caller)
        if gone:
            names = ", ".join(Path(video.last_path).name for video in gone[:5])
            notes.append(
                f"Not searched, as the source is missing or changed: {len(gone)} ({names})."
            )
        if not stored:
            notes.append("No video is indexed. Call index_video with a file or a folder.")
        _pick_up_subtitles(session, caller, stored)
    with session.store.read() as db:
        everyone = tracks.of_videos(db, (video.id for video in stored), session.encoder)
    kinds = sources or ("picture", *WORD_KINDS)
    counted = Counter(n for v in stored for n in status.caveats(v.info, everyone[v.id], kinds))
    for note, count in counted.most_common(6):
        notes.append(note if len(stored) == 1 else f"In {count} of {len(stored)} videos: {note}")
    return Scope({video.id: video for video in stored}, everyone, sources, notes)


def _present(session: Session, caller: Caller) -> tuple[list[StoredVideo], list[StoredVideo]]:
    access = Access(session, caller)
    library = access.library()
    if not (doubtful := [video for video in library if not intact(video)]):
        return library, []
    for video in doubtful:
        if any(stamp(place.path) for place in video.locations):
            with suppress(MediaError):  # perhaps only its times or permissions have changed
                lookup.find(session, caller, video.id)
    present, gone = [], []
    for video in access.library():
        if intact(video):
            present.append(video)
        elif video.locations or not stamp(video.last_path):
            gone.append(video)
    return present, gone


def _pick_up_subtitles(session: Session, caller: Caller, stored: Sequence[StoredVideo]) -> None:
    with session.store.read() as db:
        everyone = tracks.of_videos(db, (video.id for video in stored), session.encoder)
    changed = [
        Video.of(video, video.last_path)
        for video in stored
        if (track := everyone[video.id].get("subtitles"))
        and track.recipe != demand.subtitle_recipe(video)
    ]
    for video in changed:
        demand.request(session, video, 0, kinds=["subtitles"])

    def done(everyone: list[Tracks]) -> bool:
        return all(status.is_settled(own["subtitles"]) for own in everyone)

    if changed:
        demand.wait(session, caller, changed, done, time.monotonic() + demand.SUBTITLE_WAIT_SECONDS)


def _example(session: Session, caller: Caller, encoder: Encoder, image: str) -> queries.Query:
    """An image file, or a moment of a video written as `video@time`."""
    name, at, when = image.rpartition("@")
    if at and not stamp(to_path(image)):
        try:
            seconds = parse_time(when)
        except ValueError as error:
            raise InputError(f"image is neither a file nor video@time: {error}.") from None
        path, info = lookup.find_file(session, caller, name)
        span_of(seconds, None, info.duration)
    else:
        path, info = to_path(image), None
        Access(session, caller).require(path)
        admission.require_file(path)

    def embed(task: Task[queries.Query]) -> queries.Query:
        tower = encoder.images()
        if info:
            size = tower.size or images.shrunk((info.width, info.height), 640)
            picture = session.decode(task, stills.pixels, path, info, [(seconds, size)])[0][1]
        else:
            picture = images.read_example(path, tower.size)
        return queries.for_example(tower.encode([picture])[0])

    return session.tasks.run(("example", image, stamp(path)), "reading the example", embed, caller)


def search(
    session: Session, caller: Caller, where: Scope, text: str | None, image: str | None, limit: int
) -> Moments:
    found: list[Found] = []
    notes = list(where.notes)
    filmed = [video.id for video in where.videos.values() if video.info["width"]]
    if image or (filmed and (not where.sources or "picture" in where.sources)):
        encoder = pictures.ready_encoder(session, caller)
        query = (
            _example(session, caller, encoder, image)
            if image
            else queries.for_search(encoder, text or "")
        )
        own = (where.tracks[video_id].get("picture") for video_id in filmed)
        usable = [track for track in own if track and track.recipe == encoder.recipe]
        if missing := len(filmed) - sum(track.level > 0 for track in usable):
            notes.append(f"The pictures of {missing} videos are not searchable; call index_video.")
        found += session.tasks.run(
            ("search", text, image, limit, tuple(usable)),
            "loading the library",
            lambda task: searching.by_pictures(session, usable, query, limit),
            caller,
        )
    if text:
        word_tracks: dict[int, tracks.Track] = {}
        for video_tracks in where.tracks.values():
            word_tracks |= wording.word_tracks(video_tracks, where.sources)
        found += searching.by_words(session, word_tracks, text, limit)

    match = wording.best_match(item.match for item in found)
    found.sort(key=lambda item: (item.match == "none", -item.stretch.confidence))
    # Once something matches, the rest would only be noise. If nothing does, show the nearest.
    found = [item for item in found if item.match != "none" or match == "none"][:limit]
    if match == "none" and found:
        notes.append("Nothing matches; these are only the nearest moments.")
    if any(item.text for item in found):
        notes.append(WORDS_NOTICE)
    moments = [_moment(where.videos[item.track.video_id], item) for item in found]
    return Moments(
        match=match, moments=moments, notes=notes, images=_sheet(session, where, moments)
    )


def _moment(video: StoredVideo, found: Found) -> Moment:
    return Moment(
        video_id=video.id,
        name=Path(video.last_path).name,
        start_seconds=found.stretch.start,
        end_seconds=found.stretch.end,
        peak_seconds=found.stretch.peak,
        source=found.track.kind,
        text=wording.shortened(found.text, 500) if found.text else None,
        match=found.match,
        score=round(found.stretch.confidence, 2),
    )


def _sheet(session: Session, where: Scope, moments: Sequence[Moment]) -> list[bytes]:
    wanted = {
        rank: (track, moment.peak_seconds)
        for rank, moment in enumerate(moments[:_SHEET_MOMENTS], 1)
        if (track := where.tracks[moment.video_id].get("picture"))
    }
    previews = zip(wanted, pictures.previews_at(session, list(wanted.values())), strict=True)
    return pictures.contact_sheet(
        [[(p[1], f"#{rank}  {format_time(p[0])}", rank == 1)] for rank, p in previews if p]
    )
