"""Download a URL with yt-dlp. This runs in a process of its own, whose sockets are guarded."""

import ipaddress
import logging
import socket
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from keyclips import extras
from keyclips.errors import AccessError, KeyclipsError, MediaError, TransferError

_NATIVE = "[protocol~='^(https?|m3u8_native|http_dash_segments)$']"
# The largest picture whose shorter side is at most 1080, then the codec that decodes fastest,
# then the original sound rather than a dub.
_PREFERENCES = ("res:1080", "vcodec:h264", "lang")
_RETRY_PAUSES_SECONDS = (0.5, 1, 2, 4, 8)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Download(NamedTuple):
    path: Path
    warnings: list[str]


class _Warnings(logging.Logger):
    """Takes yt-dlp's messages in place of the terminal, and keeps the warnings."""

    def __init__(self) -> None:
        super().__init__("yt-dlp", logging.WARNING)
        self.heard: list[str] = []

    def handle(self, record: logging.LogRecord) -> None:
        self.heard.append(f"yt-dlp warns: {record.getMessage()[:400]}")


def is_public(address: str) -> bool:
    """False for private, loopback, link-local and reserved addresses, however they are wrapped."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if inner := inner or ip.ipv4_mapped or ip.sixtofour:
            return is_public(str(inner))
        if ip.is_site_local or ip.is_reserved:
            return False
    return ip.is_global and not ip.is_multicast


def guard_sockets(allowed: Callable[[str], bool]) -> list[AccessError]:
    """Check each address as it is connected to, which covers redirects and changing DNS answers.
    Returns the list that refusals are added to, since libraries wrap the error."""
    refusals: list[AccessError] = []

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and arguments[0].family in (socket.AF_INET, socket.AF_INET6):
            host = arguments[1][0]
            if not all(allowed(str(found[4][0])) for found in socket.getaddrinfo(host, None)):
                refusals.append(
                    AccessError(
                        f"The URL leads to {host}, a private, loopback or link-local address, "
                        "which is refused. The user can allow those by setting "
                        "KEYCLIPS_ALLOW_PRIVATE_URLS=true, or download the file and give its path."
                    )
                )
                raise PermissionError(str(refusals[-1]))

    sys.addaudithook(check)
    return refusals


def download(
    url: str,
    folder: Path,
    most_bytes: int,
    allowed: Callable[[str], bool] | None,
    report: Callable[[str], None],
) -> Download:
    """Fetch one video and its captions into `folder`, resuming what is there."""
    extras.require("url", "Indexing a URL")
    import yt_dlp

    refusals = guard_sockets(allowed) if allowed else []
    received: dict[str, int] = {}

    def progress(status: dict[str, Any]) -> None:
        name, done = status["filename"], status.get("downloaded_bytes") or 0
        received[name] = max(done, status.get("total_bytes") or 0)
        if sum(received.values()) > most_bytes:
            raise MediaError(
                f"{url} is larger than the limit of {most_bytes / 1e6:g} MB. "
                "The user can raise KEYCLIPS_MAX_DOWNLOAD_MB."
            )
        report(f"downloading: {done / 1e6:.0f} of {received[name] / 1e6:.0f} MB")

    class Downloader(yt_dlp.YoutubeDL):  # type: ignore[misc]
        def build_request_director(self, handlers: Any, preferences: Any = None) -> Any:
            # Other handlers may use sockets that Python cannot see.
            plain = [handler for handler in handlers if handler.RH_KEY == "Urllib"]
            return super().build_request_director(plain, preferences)

        def trouble(self, message: str | None = None, *_: Any, **__: Any) -> None:
            raise yt_dlp.DownloadError(message)

    def pause(n: int) -> float:
        return _RETRY_PAUSES_SECONDS[n]

    log = _Warnings()
    options = {
        "format": f"bv*{_NATIVE}/b{_NATIVE}/ba{_NATIVE}",
        "format_sort": _PREFERENCES,
        # As a library, yt-dlp tries nothing twice and leaves out the segments that fail.
        "retries": len(_RETRY_PAUSES_SECONDS),
        "fragment_retries": len(_RETRY_PAUSES_SECONDS),
        "retry_sleep_functions": {"http": pause, "fragment": pause},
        "skip_unavailable_fragments": False,
        "paths": {"home": str(folder)},
        "outtmpl": "%(title).80B.%(ext)s",
        "noplaylist": True,
        "writesubtitles": True,  # or many sites' extractors do not list them
        "extract_flat": "in_playlist",
        "progress_hooks": [progress],
        "quiet": True,
        "noprogress": True,
        "logger": log,
        "color": "never",
        "cachedir": False,
        "socket_timeout": 20,
        "fixup": "never",
        "ffmpeg_location": str(folder / "none"),  # it would fetch past the guard
        **({"proxy": ""} if allowed else {}),  # and so would a proxy
    }
    try:
        with Downloader(options) as downloader:
            info = downloader.extract_info(url, download=False)
            if info.get("_type", "video") != "video" or info.get("is_live"):
                raise MediaError(
                    f"{url} is a playlist or a live stream. Give the address of one video."
                )
            # A site's extractor warns of what is missing, such as a JavaScript runtime. The one
            # for plain pages and files always warns that it is being used.
            warnings = [] if info["extractor"] in ("generic", "html5") else log.heard[:3]
            path, language = _picture_and_sound(downloader, info, folder, report)
            try:
                _captions(downloader, info, language)
            except yt_dlp.DownloadError as error:
                warnings.append(
                    f"The captions could not be downloaded ({_cause(error)}). To try again, call "
                    "forget_video and then index_video."
                )
            return Download(path, warnings)
    except KeyclipsError:
        raise
    except Exception as error:
        if refusals:
            raise refusals[0] from None
        raise TransferError(
            f"{url} could not be downloaded: {_cause(error)}. Check the address, or ask again to "
            f"resume. If the site has changed, upgrade yt-dlp. {' '.join(log.heard[:3])}".strip()
        ) from error


def _cause(error: Exception) -> str:
    return " ".join(str(error).removeprefix("ERROR: ").split())[:300]


def _picture_and_sound(
    downloader: Any, info: dict[str, Any], folder: Path, report: Callable[[str], None]
) -> tuple[Path, str | None]:
    """The file, and the language of its sound if the site tells it."""
    downloader.params["writesubtitles"] = False
    picture = _saved(downloader.process_ie_result(dict(info), download=True))
    if info.get("acodec") != "none" or not any(
        form.get("vcodec") == "none" and form.get("acodec") != "none" for form in info["formats"]
    ):
        return picture, info.get("language")

    from keyclips.media.export import join

    names = downloader.params["outtmpl"]
    downloader.params["outtmpl"] = names | {"default": "sound.%(format_id)s.%(ext)s"}
    downloader.format_selector = downloader.build_format_selector(f"ba{_NATIVE}")
    sound_info = downloader.process_ie_result(dict(info), download=True)
    downloader.params["outtmpl"], sound = names, _saved(sound_info)
    join(picture, sound, folder / "joined.part", lambda: report("joining picture and sound"))
    picture.unlink()
    sound.unlink()
    return (folder / "joined.part").replace(picture.with_suffix(".mkv")), sound_info.get("language")


def caption_track(info: Mapping[str, Any], language: str | None) -> str | None:
    """The captions in the language that is spoken. YouTube offers a hundred machine translations
    of its own transcript, which it marks with `-orig`."""
    written = [name for name in info.get("subtitles") or {} if name != "live_chat"]
    automatic = list(info.get("automatic_captions") or {})
    originals = [name for name in automatic if name.endswith("-orig")]
    spoken = (language or next(iter(originals), "en")).split("-")[0]
    own = [name for name in (*written, *originals, *automatic) if name.split("-")[0] == spoken]
    return next(iter(own + written), None)


def _captions(downloader: Any, info: dict[str, Any], language: str | None) -> None:
    """After the video, so that their failure does not cost it."""
    if track := caption_track(info, language):
        downloader.params |= {
            "skip_download": True,
            "writesubtitles": True,
            "subtitlesformat": "vtt/srt/ass",
        }
        forms = ((info.get("automatic_captions") or {}) | (info.get("subtitles") or {}))[track]
        only = {"subtitles": {track.removesuffix("-orig"): forms}}
        downloader.process_ie_result(info | only, download=True)


def _saved(info: dict[str, Any]) -> Path:
    return Path(info["requested_downloads"][0]["filepath"])
