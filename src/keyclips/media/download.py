"""Download a URL with yt-dlp. This runs in a process of its own, whose sockets are guarded."""

import ipaddress
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from keyclips import extras
from keyclips.errors import AccessError, KeyclipsError, MediaError, TransferError

_NATIVE = "[protocol~='^(https?|m3u8_native|http_dash_segments)$']"
_SMALL = "[height<=?1080]"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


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
) -> Path:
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

    options = {
        "format": f"bv*{_SMALL}{_NATIVE}/b{_NATIVE}/ba{_NATIVE}",
        "paths": {"home": str(folder)},
        "outtmpl": "%(title).80B.%(ext)s",
        "noplaylist": True,
        "extract_flat": "in_playlist",
        "progress_hooks": [progress],
        "quiet": True,
        "noprogress": True,
        "no_warnings": True,
        "color": "never",
        "cachedir": False,
        "socket_timeout": 20,
        "fixup": "never",
        "ffmpeg_location": str(folder / "none"),  # it would fetch past the guard
        **({"proxy": ""} if allowed else {}),  # and so would a proxy
    }
    try:
        with Downloader(options) as downloader:
            return _fetch(downloader, url, folder, report)
    except KeyclipsError:
        raise
    except Exception as error:
        if refusals:
            raise refusals[0] from None
        cause = str(error).removeprefix("ERROR: ")[:300]
        raise TransferError(
            f"{url} could not be downloaded: {cause}. Check the address."
        ) from error


def _fetch(downloader: Any, url: str, folder: Path, report: Callable[[str], None]) -> Path:
    info = downloader.extract_info(url, download=False)
    if info.get("_type", "video") != "video" or info.get("is_live"):
        raise MediaError(f"{url} is a playlist or a live stream. Give the address of one video.")
    # Captions in the video's own language; sites also offer a hundred machine translations.
    own = (info.get("language") or "en").split("-")[0]
    written, automatic = info.get("subtitles") or {}, info.get("automatic_captions") or {}
    languages = [name for name in written if name != "live_chat"]
    languages = languages or [name for name in automatic if name.startswith(own)]
    languages.sort(key=lambda name: not name.startswith(own))
    downloader.params |= {
        "writesubtitles": True,
        "writeautomaticsub": True,
        "subtitleslangs": languages[:1] or ["none"],
        "subtitlesformat": "vtt/srt/ass",
    }
    picture = _saved(downloader.process_ie_result(dict(info), download=True))
    if info.get("acodec") != "none" or not any(
        form.get("vcodec") == "none" and form.get("acodec") != "none" for form in info["formats"]
    ):
        return picture

    from keyclips.media.export import join

    downloader.params |= {"writesubtitles": False, "writeautomaticsub": False}
    downloader.params["outtmpl"]["default"] = "sound.%(format_id)s.%(ext)s"
    downloader.format_selector = downloader.build_format_selector(f"ba{_NATIVE}")
    sound = _saved(downloader.process_ie_result(dict(info), download=True))
    join(picture, sound, folder / "joined.part", lambda: report("joining picture and sound"))
    picture.unlink()
    sound.unlink()
    return (folder / "joined.part").replace(picture.with_suffix(".mkv"))


def _saved(info: dict[str, Any]) -> Path:
    return Path(info["requested_downloads"][0]["filepath"])
