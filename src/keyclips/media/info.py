"""What is known about a file without decoding it again."""

from dataclasses import dataclass
from pathlib import Path

from keyclips.errors import MediaError

PROBE_VERSION = 2  # raise it when `probe` measures more or better, and videos are measured again
MAX_HOURS = 100
MAX_PIXELS = 8192 * 8192

_VIDEO = (
    "3g2 3gp asf avi divx dv f4v flv gif h264 h265 264 265 hevc ivf m2t m2ts m2v m4v mkv mod mov "
    "mp4 mpeg mpg mts mxf nut ogv ps qt rm rmvb ts vob webm wmv wtv y4m"
)
_RECORDERS = "360 dav insv osv tod trp"
_SOUND = "aac ac3 aif aiff amr caf flac m4a m4b mka mp3 oga ogg opus wav wma"
# Only folders are filtered by name. A file that is named directly is judged by its content.
EXTENSIONS = frozenset(f".{name}" for name in f"{_VIDEO} {_RECORDERS} {_SOUND}".split())


@dataclass(frozen=True)
class MediaInfo:
    """Times are seconds on a player's time bar, and sizes are as displayed."""

    duration: float
    width: int = 0  # 0 for a file with sound only
    height: int = 0
    picture_start: float = 0
    picture_end: float = 0
    frame_rate: float = 0  # nominal; frames may come less often
    has_sound: bool = False
    # Applied in this order: swap the axes, mirror left to right, mirror top to bottom.
    orientation: tuple[bool, bool, bool] = (False, False, False)
    # Set when the file holds less than it promises.
    warning: str | None = None
    # For streams whose clock jumps: (seconds, byte position, ticks to add) of some keyframes.
    landmarks: tuple[tuple[float, int, int], ...] = ()
    # The frames were stamped in the order of decoding, as when raw H.264 is copied into MP4.
    scrambled: bool = False
    data_start: int = 0  # in bytes; a recorder may rewrite the header before it as the file grows
    tagged_start: str | None = None  # when its tags say that it was recorded
    chapters: tuple[tuple[float, float, str], ...] = ()  # start, end and title

    @property
    def has_picture(self) -> bool:
        return self.width > 0


def require_picture(path: Path | str, info: MediaInfo) -> None:
    if not info.has_picture:
        raise MediaError(
            f"{path} has sound but no picture. Use get_transcript, search_videos or get_overview."
        )
