"""Large indexes made from one real one, by repeating its chunks with perturbed vectors."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import sqlite_utils

import keyclips
from benchmarks import footage, harness
from keyclips.arrays import unit
from keyclips.functions import default_library
from keyclips.media.identity import stamp
from keyclips.media.info import PROBE_VERSION
from keyclips.store import pictures, tracks, videos
from keyclips.store.database import Database
from keyclips.store.pictures import CHUNK_SECONDS
from keyclips.tracks import KINDS

_TAKE = 0.35  # the length of the noise that sets one take of a scene apart from another


class Maker:
    def __init__(self, footage_folder: Path, work: Path) -> None:
        harness.use_home(work, "selection", screen_text="false")
        self.real = footage.splice(footage_folder, work)
        keyclips.index_video(self.real.path, until="complete")
        own = harness.tracks_of(self.real.path)
        self._video, self._track = own.video, own["picture"]
        with default_library().store.read() as db:
            where = {"where": "track_id = ?", "where_args": [self._track.id]}
            self._chunks = list(
                sqlite_utils.Database(db)["chunks"].rows_where(**where, order_by="number")
            )[:-1]
            self._previews = {
                time: pictures.preview(db, self._track.id, time)[1]
                for chunk in self._chunks
                for time in np.frombuffer(chunk["samples"], pictures.SAMPLE)["time"].tolist()
            }
        self._work = work
        self._chance = np.random.default_rng(0)

    def _add_chunk(self, db: Database, track_id: int, number: int, whole: bool) -> None:
        """Regions and sketches are stored against a few vectors, so moving those moves all."""
        row = self._chunks[self._chance.integers(len(self._chunks))]
        take = _TAKE * unit(self._chance.normal(size=row["dimensions"]))

        def moved(blob: bytes) -> bytes:
            return (
                (np.frombuffer(blob, "<f2").reshape(-1, len(take)) + take).astype("<f2").tobytes()
            )

        real = np.frombuffer(row["samples"], pictures.SAMPLE)
        samples, centre = real.copy(), 2 * len(take)
        for field in ("time", "seconds", "end"):
            samples[field] += (number - row["number"]) * CHUNK_SECONDS
        row = row | {"track_id": track_id, "number": number, "samples": samples.tobytes()}
        row |= {"vectors": moved(row["vectors"]), "cut_outs": moved(row["cut_outs"])}
        row["codes"] = moved(row["codes"][:centre]) + row["codes"][centre:]
        row["regions"] = row["regions"] if whole else None
        db.execute(f"INSERT INTO chunks VALUES ({', '.join('?' * len(row))})", [*row.values()])
        times = list(zip(samples["time"].tolist(), real["time"].tolist(), strict=True))
        previews = [(track_id, new, self._previews[old]) for new, old in times]
        db.executemany(
            "INSERT OR IGNORE INTO previews VALUES (?, ?, ?)", previews[: None if whole else 1]
        )

    def add(self, name: str, hours: int, *, whole: bool = True) -> Path:
        """A complete video in the current home. Its file is a stand-in that cannot be decoded.

        Unless `whole`, it lacks the regions and most previews, which stay on disk anyway.
        """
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
                self._add_chunk(db, picture.id, number, whole)
        return path
