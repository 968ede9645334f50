"""Large indexes made from one real one, by repeating its chunks with perturbed vectors."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import keyclips
from benchmarks import footage, harness
from keyclips.arrays import unit
from keyclips.functions import default_library
from keyclips.media.identity import stamp
from keyclips.media.info import PROBE_VERSION
from keyclips.store import pictures, tracks, videos
from keyclips.store.pictures import CHUNK_SECONDS, Chunk
from keyclips.tracks import KINDS

# Lengths of the noise: what sets one take of a scene apart from another, and one frame from the next.
_TAKE, _FRAME = 0.35, 0.1


class Maker:
    def __init__(self, footage_folder: Path, work: Path) -> None:
        harness.use_home(work, "selection")
        self.real = footage.splice(footage_folder, work)
        keyclips.index_video(self.real.path, until="complete")
        own = harness.tracks_of(self.real.path)
        self._video, self._track = own.video, own["picture"]
        with default_library().store.read() as db:
            self._chunks = pictures.load(db, self._track.id)[:-1]
            self._previews = {
                time: pictures.preview(db, self._track.id, time)[1]
                for chunk in self._chunks
                for time in chunk.samples["time"].tolist()
            }
        self._work = work
        self._chance = np.random.default_rng(0)
        self._noise = unit(self._chance.normal(size=(50_000, self._chunks[0].vectors.shape[1])))

    def _perturbed(self, chunk: Chunk, number: int) -> Chunk:
        samples = chunk.samples.copy()
        for field in ("time", "seconds", "end"):
            samples[field] += (number - chunk.number) * CHUNK_SECONDS
        noise = self._noise[self._chance.integers(len(self._noise), size=len(chunk.vectors))]
        take = unit(self._chance.normal(size=noise.shape[1]))
        vectors = unit(chunk.vectors + _TAKE * take + _FRAME * noise)
        return replace(chunk, number=number, samples=samples, vectors=vectors)

    def add(self, name: str, hours: int, *, all_previews: bool = False) -> Path:
        """A complete video in the current home. Its file is a stand-in that cannot be decoded."""
        path, library = self._work / "stand-ins" / f"{name}.mp4", default_library()
        path.parent.mkdir(exist_ok=True)
        path.write_text(name)
        info = replace(self._video.info, duration=hours * 3600.0, picture_end=hours * 3600.0)
        with library.store.write() as db:
            videos.remember(
                db,
                name,
                asdict(info),
                PROBE_VERSION,
                videos.Location(str(path), stamp(path), True, None),
            )
            real = self._track
            picture = tracks.add(db, name, "picture", real.variant, real.recipe, real.version)
            subtitles = tracks.add(db, name, "subtitles", "[]", "", KINDS["subtitles"].version)
            tracks.advance(db, picture, level=3)
            tracks.advance(db, subtitles, level=1)
            for number in range(hours * 3600 // CHUNK_SECONDS):
                real = self._chunks[self._chance.integers(len(self._chunks))]
                chunk = self._perturbed(real, number)
                times = zip(
                    chunk.samples["time"].tolist(), real.samples["time"].tolist(), strict=True
                )
                previews = [(new, self._previews[old]) for new, old in times]
                pictures.save(db, picture.id, chunk, dict(previews[: None if all_previews else 1]))
        return path
