"""The address rule as a function, and downloads from the test's own loopback server."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import pytest
from yt_dlp.extractor.generic import GenericIE

import keyclips
from keyclips.catalog import downloads
from keyclips.media import download
from keyclips.media.probe import probe
from keyclips.runtime.child import report
from keyclips.runtime.children import Child
from tests.support import programs, videos
from tests.support.variants import ffmpeg


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: "  # noqa: SIM905
    "fe80::1%eth0 fd00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:101::".split(),
)
def test_addresses_that_are_not_public(address):
    assert not download.is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_public_addresses(address):
    assert download.is_public(address)


@pytest.fixture
def site(tmp_path):
    """Serves a folder. `/to/URL` redirects, and `requests` records what was asked. `faults` gives
    the statuses with which a path is answered first."""
    folder, requests, servers, faults = tmp_path / "site", [], [], {}
    folder.mkdir()
    videos.stills(folder / "cat.mp4", ("chelsea", 3))

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if faults.get(self.path):
                return self.send_error(faults[self.path].pop())
            if not self.path.startswith("/to/"):
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", f"http://{self.path[4:]}")
            return self.end_headers()

        def log_message(self, *_):
            pass

    def serve(host="127.0.0.1"):
        servers.append(ThreadingHTTPServer((host, 0), partial(Handler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"{host}:{servers[-1].server_port}"

    serve.folder, serve.requests, serve.faults = folder, requests, faults
    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def test_loopback_is_refused_by_default_before_any_request(site, server, home):
    address = site().replace("127.0.0.1", "localhost")
    assert "ALLOW_PRIVATE_URLS" in server.error("index_video", path=f"http://{address}/cat.mp4")
    assert site.requests == [] and list(home.glob("downloads/*")) == []


def test_a_redirect_is_checked_like_the_first_address(site, tmp_path):
    url, child = f"http://{site()}/to/{site('127.0.0.2')}/cat.mp4", Child("downloader")
    with pytest.raises(keyclips.KeyclipsError, match=r"leads to 127\.0\.0\.2"):
        child.call(
            download.download, url, tmp_path, 10**9, partial(str.__eq__, "127.0.0.1"), report
        )
    child.stop()
    assert all(path.startswith("/to/") for path in site.requests) and site.requests


def test_a_page_is_downloaded_once_with_its_captions_and_forgotten_whole(site, home, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_ALLOW_PRIVATE_URLS", "true")
    (site.folder / "cat.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nHer name is Mabel\n")
    player = '<video src="cat.mp4"><track kind="subtitles" srclang="en" src="cat.vtt"></video>'
    (site.folder / "page.html").write_text(f"<title>Cat</title>{player}")
    url = f"http://{site()}/page.html"
    assert keyclips.index_video(url, until="complete").videos[0].state == "complete"
    site.requests.clear()
    assert keyclips.get_transcript(url).segments[0].text == "Her name is Mabel"
    assert keyclips.index_video(url).videos[0].state == "complete" and site.requests == []
    assert "download" in keyclips.forget_video(url).removed
    assert list(home.glob("downloads/*")) == []


def test_separate_picture_and_sound_are_joined(site, home, monkeypatch):
    programs.need("ffmpeg")
    monkeypatch.setenv("KEYCLIPS_ALLOW_PRIVATE_URLS", "true")
    ffmpeg(
        "-i",
        site.folder / "cat.mp4",
        "-f lavfi -i sine=d=3 -map 0 -map 1 -c:v copy",
        site.folder / "cat.mpd",
    )
    (video,) = keyclips.index_video(f"http://{site()}/cat.mpd").videos
    info = probe(next(home.glob("downloads/*/*")))
    assert video.state != "failed" and info.has_sound and info.duration == pytest.approx(3, abs=0.3)


def test_too_large_or_absent_downloads_say_why_and_leave_nothing(site, home, sample, monkeypatch):
    monkeypatch.setenv("KEYCLIPS_ALLOW_PRIVATE_URLS", "true")
    monkeypatch.setenv("KEYCLIPS_MAX_DOWNLOAD_MB", "0.05")
    shutil.copy(sample, site.folder)
    for name, cause in (("sample.mp4", "larger than the limit of 0.05 MB"), ("gone.mp4", "404")):
        with pytest.raises(keyclips.KeyclipsError, match=cause):
            keyclips.index_video(f"http://{site()}/{name}")
    assert list(home.glob("downloads/*")) == []


def fetch(url, folder):
    return download.download(url, folder / "got", 10**9, None, lambda text: None)


def packets(path):
    with av.open(path) as container:
        return sum(packet.size > 0 for packet in container.demux(video=0))


def test_a_segment_that_fails_is_tried_again_and_never_left_out(site, tmp_path, monkeypatch):
    programs.need("ffmpeg")
    monkeypatch.setattr(download, "_RETRY_PAUSES_SECONDS", (0, 0))
    source = "-f lavfi -i testsrc=d=4:r=10:s=64x48 -pix_fmt yuv420p -g 10 -hls_time 1"
    ffmpeg(source, site.folder / "show.m3u8")
    url = f"http://{site()}/show.m3u8"
    site.faults |= {"/show1.ts": [503], "/show2.ts": [503] * 3, "/show3.ts": [404] * 3}
    for status in ("503", "404"):
        with pytest.raises(keyclips.KeyclipsError, match=f"{status}.*resume"):
            fetch(url, tmp_path)
    assert packets(fetch(url, tmp_path).path) == 40
    assert site.requests.count("/show0.ts") == 1


@pytest.fixture
def youtube(site, monkeypatch):
    """A French portrait video, described as yt-dlp's YouTube extractor describes one."""
    programs.need("ffmpeg")
    ffmpeg("-f lavfi -i sine=d=3", site.folder / "sound.m4a")
    (site.folder / "words.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nBonjour\n")
    root = f"http://{site()}"

    def picture(codec, width, height):
        size = {"width": width, "height": height, "quality": width}
        return {"url": f"{root}/cat.mp4?{codec}-{width}", "vcodec": codec, "acodec": "none"} | size

    def sound(language, preference):
        about = {"language": language, "language_preference": preference, "quality": -preference}
        return {"url": f"{root}/sound.m4a?{language}", "vcodec": "none", "acodec": "aac"} | about

    def extract(extractor, url):
        extractor.report_warning("No supported JavaScript runtime could be found")
        sizes = ((480, 854), (1080, 1920), (2160, 3840))
        formats = [picture(codec, *size) for size in sizes for codec in ("avc1", "vp9", "av01")]
        captions = {
            name: [{"ext": "vtt", "url": f"{root}/words.vtt?{name}"}]
            for name in ("en", "en-orig", "fr", "fr-orig")
        }
        formats += [sound("fr", 10), sound("en", -1)]
        about = {"id": "x", "title": "Chat", "extractor": "youtube"}
        return about | {"formats": formats, "automatic_captions": captions}

    monkeypatch.setattr(GenericIE, "_real_extract", extract)
    return f"{root}/watch"


def test_the_full_size_h264_comes_with_its_own_sound_and_captions(youtube, site, tmp_path):
    path, (warning,) = fetch(youtube, tmp_path)
    assert site.requests == ["/cat.mp4?avc1-1080", "/sound.m4a?fr", "/words.vtt?fr-orig"]
    assert sorted(file.name for file in path.parent.iterdir()) == ["Chat.fr.vtt", "Chat.mkv"]
    assert "JavaScript runtime" in warning


@pytest.mark.parametrize(
    ("written", "automatic", "language", "chosen"),
    [
        ("en fr-CA", "en fr fr-orig", "fr", "fr-CA"),
        ("en", "en fr fr-orig", None, "fr-orig"),
        ("de en", "", None, "en"),
        ("live_chat de", "", "fr", "de"),
        ("", "fil en", "fi", None),
    ],
)
def test_captions_are_in_the_spoken_language(written, automatic, language, chosen):
    info = {"subtitles": written.split(), "automatic_captions": automatic.split()}
    assert download.caption_track(info, language) == chosen


def test_failed_captions_are_a_note_and_a_download_in_use_is_deleted_later(
    site, tmp_path, monkeypatch
):
    programs.need("ffmpeg")
    ffmpeg("-f lavfi -i sine=d=1", site.folder / "talk.m4a")
    player = '<audio src="talk.m4a"><track kind="subtitles" srclang="en" src="gone.vtt"></audio>'
    (site.folder / "page.html").write_text(f"<title>Talk</title>{player}")
    url, home = f"http://{site()}/page.html", tmp_path / "home"

    def refuse(path, unlink=os.unlink, **options):
        if str(path).endswith(".m4a"):  # as Windows does while a player has the file open
            raise PermissionError("in use")
        unlink(path, **options)

    with keyclips.Library(home, allow_private_urls=True, speech_model="off") as library:
        result = library.index_video(url)
        (note,) = result.notes
        assert result.videos[0].state == "complete" and "captions" in note and "404" in note
        with monkeypatch.context() as patch:
            patch.setattr(downloads, "_RELEASE_SECONDS", 0)
            patch.setattr(os, "unlink", refuse)
            assert "in use" in library.forget_video(url).notes[0]
        assert library.list_videos().videos == [] and list(home.glob("downloads/*/*.m4a"))
    keyclips.Library(home).close()
    assert list(home.glob("downloads/*")) == []
