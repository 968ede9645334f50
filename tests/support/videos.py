"""Small videos with known content."""

import io
import subprocess

from PIL import Image, ImageDraw, ImageFont

from examples.sample_video import FPS, photograph, write
from tests.support.programs import need
from tests.support.timecode import draw_timecode, read_timecode
from tests.support.variants import ffmpeg

SMALL = (320, 180)


def timecoded(path, seconds=20, fps=25, size=(640, 360)):
    cells = (Image.fromarray(draw_timecode(n / fps)) for n in range(round(seconds * fps)))
    return write(path, (cell.resize(size, Image.Resampling.NEAREST) for cell in cells), fps)


def stated_time(jpeg):
    return read_timecode(Image.open(io.BytesIO(jpeg))).seconds


def stills(path, *shots, fps=FPS, size=SMALL):
    """Each shot is a photograph's name or a picture, and its seconds."""
    pictures = [(photograph(p, size) if isinstance(p, str) else p, s) for p, s in shots]
    return write(path, (p for p, seconds in pictures for _ in range(round(seconds * fps))), fps)


def slide(*lines, size=(1280, 720)):
    picture = Image.new("RGB", size, "white")
    for number, line in enumerate(lines):
        font = ImageFont.load_default(30 if number else 56)
        ImageDraw.Draw(picture).text((90, 90 + 110 * number), line, fill="black", font=font)
    return picture


def spoken(path, text, starting_at, seconds):
    """A sound file in which a synthetic voice says the text."""
    need("espeak-ng", "ffmpeg")
    voice = path.with_name(f"{path.stem}-voice.wav")
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", voice, text], check=True)
    ffmpeg("-i", voice, f"-af adelay={starting_at * 1000},apad -t {seconds}", path)
    voice.unlink()
    return path


def srt(path, *cues):
    def stamp(seconds):
        return f"00:{int(seconds // 60):02}:{seconds % 60:06.3f}".replace(".", ",")

    blocks = (f"{n}\n{stamp(a)} --> {stamp(b)}\n{text}\n" for n, (a, b, text) in enumerate(cues, 1))
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path
