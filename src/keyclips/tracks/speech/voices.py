"""Find every voice in a stretch of a file, on whichever track or channel, and each only once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from keyclips.arrays import Floats
from keyclips.media.sound import SAME_SOUND, likeness
from keyclips.models.voice_activity import SAMPLE_RATE, Span, samples, utterances

_SILENT = 3e-4  # of full scale: -70 dB
_ONE_SOURCE = 0.5  # the correlation from which two channels of a track are added up
_PEAK = 0.5
_FAINT = 0.3  # of a signal's loud parts: such speech is probably from another's microphone
_SHORTEST_REST_SECONDS = 0.7


@dataclass(eq=False)
class Voice:
    """One mono signal with speech."""

    sound: Floats
    dubbed: bool
    utterances: list[Span]
    own: list[Span] = field(default_factory=list)  # those that no other signal has more clearly


def _signals(channels: Floats) -> list[Floats]:
    """Channels that carry the same sound are added, whatever their phase. All come out equally
    loud, since the voice detector misses quiet speech."""
    signals: list[Floats] = []
    for channel in channels:
        if np.abs(channel).max(initial=0) < _SILENT:
            continue
        for signal in signals:
            likeness_now = signal @ channel / (np.linalg.norm(signal) * np.linalg.norm(channel))
            if abs(likeness_now) >= _ONE_SOURCE:
                signal += np.sign(likeness_now) * channel
                break
        else:
            signals.append(channel.copy())
    return [signal * np.float32(_PEAK / np.abs(signal).max()) for signal in signals]


def _levels(sound: Floats) -> tuple[float, float]:
    """How loud a signal is in its quiet parts and in its loud ones."""
    frames = np.pad(sound, (0, -len(sound) % 800)).reshape(-1, 800)
    quiet, loud = np.percentile(frames.std(axis=1), (10, 95))
    return max(float(quiet), 1e-3), max(float(loud), 1e-3)


def _without(span: Span, taken: Sequence[Span]) -> list[Span]:
    rests = [span]
    for first, last in taken:
        halves = (half for a, b in rests for half in ((a, min(b, first)), (max(a, last), b)))
        rests = [(a, b) for a, b in halves if b - a >= _SHORTEST_REST_SECONDS]
    return rests


def _copies(voice: Voice, span: Span, other: Voice) -> list[Span]:
    """The other signal's utterances that are the same sound as this one."""

    def is_same(overlap: Span) -> bool:
        mine, theirs = (samples(each.sound, overlap) for each in (voice, other))
        return likeness(mine, theirs, SAMPLE_RATE) >= SAME_SOUND

    overlaps = ((max(span[0], first), min(span[1], last)) for first, last in other.own)
    return [(a, b) for a, b in overlaps if b - a > 0.1 and is_same((a, b))]


def find_voices(tracks: Iterable[tuple[Floats, bool]]) -> list[Voice]:
    """`tracks` has each track's channels, and whether it is dubbed. The clearest voice is first."""
    voices = [
        Voice(signal, dubbed, spoken)
        for channels, dubbed in tracks
        for signal in _signals(channels)
        if (spoken := utterances(signal))
    ]
    levels = {voice: _levels(voice.sound) for voice in voices}
    voices.sort(key=lambda voice: (voice.dubbed, levels[voice][0] / levels[voice][1]))

    def is_faint(pair: tuple[Voice, Span]) -> bool:
        return _levels(samples(pair[0].sound, pair[1]))[1] < _FAINT * levels[pair[0]][1]

    for voice, span in sorted(((v, s) for v in voices for s in v.utterances), key=is_faint):
        # A dub has the same music as the original, which does not make it the same speech.
        others = (o for o in voices if o is not voice and o.dubbed == voice.dubbed)
        voice.own += _without(span, [c for other in others for c in _copies(voice, span, other)])
    for voice in voices:
        voice.own.sort()
    return [voice for voice in voices if voice.own]
