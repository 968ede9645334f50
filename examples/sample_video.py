"""Write a sample video: slow pans over photographs that scikit-image ships (public domain, CC0).

Usage: python examples/sample_video.py OUT.mp4
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
from PIL import Image, ImageOps
from skimage import data

SCENES = ("rocket", "coffee", "hubble_deep_field", "chelsea", "astronaut")
SCENE_SECONDS = 8
FPS = 10
SIZE = (640, 360)


def photograph(name: str, size: tuple[int, int] = SIZE) -> Image.Image:
    picture = Image.fromarray(getattr(data, name)()).convert("RGB")
    return ImageOps.fit(picture, size, centering=(0.5, 0.2))


def pan(name: str, frames: int, size: tuple[int, int] = SIZE) -> Iterator[Image.Image]:
    width, height = size
    wide = photograph(name, (width * 11 // 10, height * 11 // 10))
    for frame in range(frames):
        left = width // 10 * frame // frames
        yield wide.crop((left, 0, left + width, height))


def write(path: Path, pictures: Iterable[Image.Image], fps: int = FPS) -> Path:
    with av.open(f"file:{path}", "w") as output:
        stream = output.add_stream("libx264", fps, {"preset": "veryfast", "g": str(4 * fps)})
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.codec_context.width, stream.codec_context.height = picture.size
            frame = av.VideoFrame.from_image(picture)
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def write_sample(path: Path) -> Path:
    return write(path, (frame for name in SCENES for frame in pan(name, SCENE_SECONDS * FPS)))


if __name__ == "__main__":
    print(write_sample(Path(sys.argv[1])))
