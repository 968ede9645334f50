"""Whether a file stops in the middle, in the containers where FFmpeg reports just a shorter one."""

import re
from pathlib import Path
from uuid import UUID

_REACH = 1 << 17  # more than the largest Ogg page or MPEG packet
_TRANSPORT_PACKET_SIZES = (188, 192, 204)
_PROGRAM_PACKET = re.compile(rb"\x00\x00\x01[\xbb-\xef](?=(..))", re.DOTALL)
_PROGRAM_END = b"\x00\x00\x01\xb9"
_OGG_PAGE = re.compile(rb"OggS\x00(?=.{21}(.))", re.DOTALL)
_ASF_FILE_PROPERTIES = UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le


def ends_abruptly(path: Path, container: str) -> bool:
    """`container` is FFmpeg's name for the format."""
    size = path.stat().st_size
    near_end = max(size - _REACH, 0)
    match container:
        case "mpegts":
            return all(size % packet for packet in _TRANSPORT_PACKET_SIZES)
        case "mpeg":
            return _inside_a_program_packet(_read(path, near_end))
        case "ogg":
            return _inside_an_ogg_page(_read(path, near_end))
        case "asf":
            return size < _promised_asf_bytes(_read(path, 0))
        case "gif":  # an empty block, and then the trailer, which some writers omit or add to
            tail = _read(path, near_end)
            return not tail.endswith(b"\x00") and b"\x00;" not in tail[-256:]
    return False


def _read(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(_REACH)


def _inside_a_program_packet(tail: bytes) -> bool:
    # Sound can hold the same bytes as a packet's start, so any one that ends the file settles it.
    ends = [hit.end() + 2 + int.from_bytes(hit[1]) for hit in _PROGRAM_PACKET.finditer(tail)]
    content = len(tail.rstrip(b"\x00\xff").removesuffix(_PROGRAM_END).rstrip(b"\x00\xff"))
    return max(ends, default=0) > len(tail) and not any(content <= end <= len(tail) for end in ends)


def _inside_an_ogg_page(tail: bytes) -> bool:
    end = 0
    for hit in _OGG_PAGE.finditer(tail):
        table, segments = hit.end(1), hit[1][0]
        end = table + segments + sum(tail[table : table + segments])
    return end > len(tail)


def _promised_asf_bytes(head: bytes) -> int:
    """Zero for the recording of a broadcast, whose header has no true size."""
    properties = head.partition(_ASF_FILE_PROPERTIES)[2]
    broadcast = int.from_bytes(properties[72:76], "little") & 1
    return 0 if broadcast else int.from_bytes(properties[24:32], "little")
