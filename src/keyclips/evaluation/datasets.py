"""Read Video-MME, LongVideoBench and MLVU in the formats that their authors publish.

Files are found by name anywhere under the folder, since everyone unpacks the archives their way.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from keyclips import extras
from keyclips.clock import parse_time
from keyclips.errors import InputError
from keyclips.media import subtitles
from keyclips.media.info import EXTENSIONS
from keyclips.models.answerers.prompts import question_prompt, unlabelled
from keyclips.results import Cue

Row = dict[str, Any]

_VIDEO_MME_INSTRUCTION = (
    "Select the best answer to the following multiple-choice question based on the video and the "
    "subtitles. Respond with only the letter (A, B, C, or D) of the correct option."
)


@dataclass(frozen=True)
class Question:
    dataset: str
    id: str
    group: str  # Video-MME's length, or MLVU's task
    video: Path
    text: str
    options: tuple[str, ...]
    answer: int
    subtitles: Path | None = None
    subtitle_offset: float = 0
    duration: float | None = None  # LongVideoBench's file may run on past what is asked about

    def prompt(self, *, subtitles: bool) -> str:
        """As lmms-eval, on which the paper ran, words it for this data set."""
        if self.dataset == "mlvu":
            options = (
                f"({a}) {text}" for a, text in zip(ascii_uppercase, self.options, strict=False)
            )
            return "\n".join([self.text, *options, "Only give the best option.", "Best option: ("])
        if self.dataset == "videomme":
            after = "The best answer is:" * subtitles
            return question_prompt(
                self.text, self.options, before=_VIDEO_MME_INSTRUCTION, after=after
            )
        return question_prompt(self.text, self.options)

    def cues(self) -> list[Cue]:
        if not self.subtitles or not self.subtitles.exists():
            return []
        if self.subtitles.suffix != ".json":
            return subtitles.read_file(self.subtitles, None)
        cues = []
        for row in json.loads(self.subtitles.read_bytes()):
            start, end = row.get("timestamp") or (row["start"], row["end"])
            start, end = (parse_time(t) - self.subtitle_offset for t in (start, end or 1e9))
            cues.append(Cue(start, end, row.get("text") or row.get("line", "")))
        return cues


class _Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = sorted(root.rglob("*"))
        self._named = defaultdict(list)
        for path in self.files:
            self._named[path.name].append(path)
            if path.suffix.lower() in EXTENSIONS:
                self._named[path.stem].append(path)

    def find(self, name: str, parent: str | None = None) -> Path:
        """If there is none, a path that does not exist, so that the question is reported."""
        found = [path for path in self._named[Path(name).name] if path.is_file()]
        return max(found, key=lambda path: path.parent.name == parent, default=self.root / name)

    def tables(self, *columns: str) -> Iterator[tuple[Path, list[Row]]]:
        """The annotation files whose rows have these columns."""
        for path in self.files:
            if path.parent.name.startswith(("subtitle", ".")):
                continue
            rows = _rows(path)
            if rows and isinstance(rows[0], dict) and set(columns) <= set(rows[0]):
                yield path, rows


def _rows(path: Path) -> list[Any]:
    try:
        if path.suffix == ".json":
            rows = json.loads(path.read_bytes())
            return rows if isinstance(rows, list) else []
        if path.suffix == ".parquet":
            extras.require("eval", "Reading Parquet annotations")
            from pyarrow import parquet

            return list(parquet.read_table(path).to_pylist())
    except ValueError as error:
        raise InputError(f"{path} cannot be read ({error}). Download it again.") from None
    return []


def _video_mme(folder: _Folder) -> Iterator[Question]:
    rows = [row for _, table in folder.tables("videoID", "options", "answer") for row in table]
    for _, table in folder.tables("video_id", "duration", "questions"):  # the nested JSON form
        rows += [video | question for video in table for question in video["questions"]]
    for row in rows:
        name = row.get("videoID") or row.get("url", "").rpartition("=")[2] or row["video_id"]
        yield Question(
            "videomme",
            row["question_id"],
            row["duration"],
            folder.find(name),
            row["question"],
            tuple(unlabelled(row["options"])),
            ascii_uppercase.index(row["answer"]),
            folder.find(f"{name}.srt"),
        )


def _long_video_bench(folder: _Folder) -> Iterator[Question]:
    for _, table in folder.tables("video_path", "correct_choice"):
        for row in table:
            options = row.get("candidates") or [row.get(f"option{n}", "N/A") for n in range(5)]
            if row["correct_choice"] is not None and row["correct_choice"] >= 0:
                yield Question(
                    "longvideobench",
                    row["id"],
                    str(row.get("duration_group", "")),
                    folder.find(row["video_path"]),
                    row["question"],
                    tuple(option for option in options if option != "N/A"),
                    row["correct_choice"],
                    folder.find(row["subtitle_path"]) if row.get("subtitle_path") else None,
                    row.get("starting_timestamp_for_subtitles") or 0,
                    row.get("duration"),
                )


def _mlvu(folder: _Folder) -> Iterator[Question]:
    """Only the multiple-choice tasks have candidates."""
    for path, table in folder.tables("video", "candidates", "answer"):
        for number, row in enumerate(table):
            options = tuple(map(str, row["candidates"]))
            yield Question(
                "mlvu",
                f"{path.stem}/{number}",
                row.get("question_type", path.stem),
                folder.find(row["video"], parent=path.stem),
                row["question"],
                options,
                options.index(str(row["answer"])),
            )


_READERS: dict[str, Callable[[_Folder], Iterator[Question]]] = {
    "videomme": _video_mme,
    "longvideobench": _long_video_bench,
    "mlvu": _mlvu,
}


def load(dataset: str, root: Path, limit: int | None = None) -> list[Question]:
    folder, questions = _Folder(root), []
    for name in _READERS if dataset == "all" else [dataset]:
        try:  # the same questions may be there as both JSON and Parquet
            questions += list({q.id: q for q in _READERS[name](folder)}.values())[:limit]
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"The {name} annotations in {root} cannot be read ({error}). "
                "docs/evaluation.md describes the formats."
            ) from None
    if not questions:
        raise InputError(
            f"No {dataset} annotations with answers are in {root}. "
            "docs/evaluation.md describes the files to put there."
        )
    return questions
