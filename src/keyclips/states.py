"""The states and verdicts that results report. Each member equals its string."""

from enum import StrEnum


class State(StrEnum):
    """How far a video is indexed."""

    QUEUED = "queued"
    SEARCHABLE = "searchable"
    READY = "ready"
    COMPLETE = "complete"
    FAILED = "failed"

    @property
    def level(self) -> int:
        """How many passes over the pictures are finished."""
        return list(State).index(self)

    @classmethod
    def at(cls, level: int) -> State:
        return list(cls)[level]


class TrackState(StrEnum):
    QUEUED = "queued"
    WORKING = "working"
    COMPLETE = "complete"
    FAILED = "failed"


class Outcome(StrEnum):
    """What a track made of its video. The track's note gives the particulars."""

    WHOLE = "whole"
    PARTIAL = "partial"  # something could not be read
    EMPTY = "empty"  # there was nothing to read
    SKIPPED = "skipped"  # some or all of it is left to another track


class TaskState(StrEnum):
    WORKING = "working"
    DONE = "done"


class Basis(StrEnum):
    """Where an answer comes from."""

    MODEL = "model"
    INDEX = "index"  # put together from search results
    DECLINED = "declined"  # there is none, and the text says why


class SourceState(StrEnum):
    """Why a video's file cannot be read."""

    MISSING = "missing"
    CHANGED = "changed"


class Match(StrEnum):
    NONE = "none"
    WEAK = "weak"
    STRONG = "strong"

    @property
    def strength(self) -> int:
        return list(Match).index(self)


class ClockSource(StrEnum):
    """Where the date and time of a recording come from."""

    PICTURE = "picture"  # a clock that is burnt into it
    TAGS = "tags"
    NAME = "name"
    NONE = "none"
