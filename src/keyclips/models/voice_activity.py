"""Where someone speaks, by the Silero detector that comes with faster-whisper."""

from keyclips.arrays import Floats

SAMPLE_RATE = 16000
Span = tuple[float, float]


def utterances(sound: Floats) -> list[Span]:
    """The stretches between pauses, in seconds. `sound` is mono at `SAMPLE_RATE`."""
    from faster_whisper.vad import get_speech_timestamps

    found = get_speech_timestamps(
        sound, min_silence_duration_ms=250, max_speech_duration_s=12, speech_pad_ms=0
    )
    return [(span["start"] / SAMPLE_RATE, span["end"] / SAMPLE_RATE) for span in found]


def samples(sound: Floats, span: Span) -> Floats:
    return sound[max(round(span[0] * SAMPLE_RATE), 0) : round(span[1] * SAMPLE_RATE)]
