"""The address rule as a function, and downloads from the test's own loopback server."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import keyclips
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
    """Serves a folder. `/to/URL` redirects, and `requests` records what was asked."""
    folder, requests, servers = tmp_path / "site", [], []
    folder.mkdir()
    videos.stills(folder / "cat.mp4", ("chelsea", 3))

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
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

    serve.folder, serve.requests = folder, requests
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
