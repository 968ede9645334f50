"""Files with sound only, which a library can index without any model."""

import random
import wave

from tests.support.videos import srt


def recording(path, says=None, seconds=10, seed=0):
    """Files of one seed have the same content. What it `says` goes into a subtitle file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(random.Random(seed).randbytes(8000 * seconds))
    if says:
        srt(path.with_suffix(".srt"), (1, 3, says))
    return path


def said(transcript):
    return [segment.text for segment in transcript.segments]
