"""The timeline in real Chromium, as a saved file and as an MCP App."""

import base64
import json
from itertools import combinations
from urllib.parse import urlencode

import pytest
from mcp import MCPError
from mcp.client.extension import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import keyclips
from keyclips.functions import default_library
from keyclips.media.images import from_jpeg
from keyclips.pages.marks import matched_words
from keyclips.pages.saving import save_page
from tests.support import programs, videos
from tests.support.clients import connect
from tests.support.variants import ffmpeg

MARKUP = "</script><img src=x onerror=alert(1)>"
PHONE = {"width": 375, "height": 667}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
# A strict host: the specification's default policy, no downloads or clipboard, and no `_meta`.
HOST = """([html, input, content]) => {
  const policy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; media-src data:";
  const srcdoc = html.replace("<head>", `<head><meta http-equiv="Content-Security-Policy" content="${policy}">`);
  const frame = Object.assign(document.createElement("iframe"), { srcdoc, width: 800 });
  frame.sandbox = "allow-scripts";
  const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
  onmessage = async ({ data: { id, method, params } }) => {
    if (method === "ui/initialize") send({ id, result: { hostCapabilities: { downloadFile: {} }, hostContext: { theme: "dark" } } });
    if (method === "ui/notifications/initialized") {
      send({ method: "ui/notifications/tool-input", params: { arguments: input } });
      send({ method: "ui/notifications/tool-result", params: { content } });
    }
    if (method === "ui/notifications/size-changed") frame.height = params.height;
    if (method === "resources/read") send({ id, ...await read(params.uri) });
    if (method === "ui/download-file") send({ id, result: { saved: window.saved = params.contents[0].resource } });
  };
  document.body.replaceChildren(frame);
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=programs.need("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(offline=True), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.url.startswith("http") and trouble.append(request))
    expect.set_options(timeout=30_000)
    yield page
    page.close()
    assert trouble == []


@pytest.fixture
def show(page, tmp_path):
    def show(result):
        save_page(default_library(), result, tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())

    return show


def assert_plays(scope):
    expect(scope.locator("#video")).to_be_visible()
    return scope.locator("#video").evaluate(
        """video => new Promise((done) => video.addEventListener("timeupdate", () => {
          if (video.currentTime > 0.2) done(!video.muted && video.webkitAudioDecodedByteCount > 0);
        }))"""
    )


def click_curve(scope, share):
    width = scope.locator("#chart").bounding_box()["width"]
    scope.locator("#chart").click(position={"x": share * width, "y": 20})


def curve_points(page):
    """For each unbroken line, its points as (x of 1000, height of 100)."""
    lines = page.locator("#line").get_attribute("d").split("M")[1:]
    pairs = [[point.split(",") for point in line.split("L")] for line in lines]
    return [[(float(x), 100 - float(y)) for x, y in line] for line in pairs]


def test_a_saved_clip_plays_with_sound_and_its_moment_can_be_handed_on(home, page, tmp_path):
    silent = videos.stills(tmp_path / "silent.mp4", ("chelsea", 4), size=(640, 360))
    video = tmp_path / "a&amp;'b 2019-03-22 10-59-30.mp4"
    ffmpeg("-i", silent, "-f lavfi -i sine=d=4 -c:v copy -c:a aac", video)
    videos.srt(video.with_suffix(".srt"), (0, 4, f"Two cats {MARKUP.replace('<', '&lt;')}"))
    programs.cli("select", video, f"a cat {MARKUP}", "--budget", 1, "--html", tmp_path / "t.html")
    page.goto((tmp_path / "t.html").as_uri())
    expect(page.locator("#name")).to_have_text(video.name)
    expect(page.locator("#query")).to_contain_text(MARKUP)
    expect(page.locator("#words")).to_contain_text(MARKUP)
    expect(page.locator("#words mark").first).to_have_text("cats")
    assert keyclips.results.WORDS_NOTICE not in page.content()

    page.click("#enlarge")
    assert page.locator("#frame").bounding_box()["width"] > 1200
    page.keyboard.press("Escape")
    with page.expect_download() as saved:
        page.click("#save")
    assert Image.open(saved.value.path()).size == (640, 360)

    page.click(".clip")
    assert assert_plays(page), "there is no sound"
    page.click("#play")
    page.wait_for_timeout(300)
    time = page.locator("#position strong").inner_text()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    copied = []
    for name in ("#copy", "#link"):
        page.click(name)
        copied.append(page.evaluate("navigator.clipboard.readText()"))
    assert copied[0] == f"{video.name} at {time} (2019-03-22 10:59:3{time[3]})"
    page.goto("about:blank")
    page.goto(copied[1])
    expect(page.locator("#position strong")).to_have_text(time)

    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(255, 255, 255)", "rgb(22, 23, 26)"]


def test_matches_come_first_and_the_curve_leads_anywhere_but_into_a_gap(indexed, page, show):
    show(keyclips.select_key_clips(indexed, "a cat", budget=3, exclude=["8-20"]))
    kinds = [card.get_attribute("data-match") for card in page.locator(".clip").all()]
    assert kinds[0] == "strong" and kinds[-1] == "none"
    expect(page.locator("#box rect")).to_be_visible()
    expect(page.locator(".gap")).to_have_text("Excluded 0:08-0:20")
    assert [(line[0][0], line[-1][0]) for line in curve_points(page)] == [(0, 200), (500, 1000)]

    seen = [page.locator("#position").inner_text()]
    for key in ("ArrowRight", "ArrowLeft", "ArrowDown"):
        page.keyboard.press(key)
        seen.append(page.locator("#position").inner_text())
    assert seen[0] == seen[2] != seen[1] and "clip 1" in seen[1] and "clip 1" not in seen[3]
    click_curve(page, 22 / 40)
    assert page.evaluate("viewer.seconds") == pytest.approx(22, abs=2)
    click_curve(page, 14 / 40)
    expect(page.locator("#message")).to_contain_text("was excluded")

    show(keyclips.select_key_clips(indexed, "a yellow school bus", budget=2))
    expect(page.locator("#match")).to_have_text("No match.")
    assert max(height for _, height in curve_points(page)[0]) <= 50


def test_many_clips_leave_the_picture_in_view_and_the_markers_apart(indexed, page, show):
    show(keyclips.select_key_clips(indexed, "a cat", budget=32, strategy="top_k"))
    for size in (page.viewport_size, PHONE):
        page.set_viewport_size(size)
        page.locator(".clip").last.click()
        expect(page.locator("#stage")).to_be_in_viewport(ratio=1)
        expect(page.locator(".marker[aria-pressed=true]")).to_be_visible()
        boxes = [marker.bounding_box() for marker in page.locator(".marker:visible").all()]
        assert len(boxes) > 8 and page.evaluate("document.body.scrollWidth") <= size["width"]
        for a, b in combinations(boxes, 2):
            assert abs(a["x"] - b["x"]) >= a["width"] or abs(a["y"] - b["y"]) >= a["height"]


@pytest.mark.parametrize(
    ("query", "sentence", "marked"),
    [
        ("when did they hire 12 people", "Then we hired twelve engineers.", ["hired", "twelve"]),
        ("xk-4471", "Error XK-4471 is in the log", ["XK-4471"]),
        ("火车", "火车星期三早上出发。", ["火车"]),
    ],
)
def test_matched_words_are_given_as_the_video_spells_them(query, sentence, marked):
    assert matched_words(query, [sentence]) == marked


def test_in_a_host_the_page_fetches_its_own_data_within_the_callers_rights(
    indexed, page, tmp_path_factory
):
    asked = {
        "video": str(indexed),
        "question": "What colour is the bus?",
        "options": ["Red", "Tan"],
    }
    with connect(extensions=[advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]) as server:
        tools = {tool.name: tool for tool in server.ask("list_tools").tools}
        uri = tools["answer_question"].meta["ui"]["resourceUri"]
        (resource,) = server.ask("read_resource", uri).contents
        assert resource.mime_type == APP_MIME_TYPE
        result = server.finish("answer_question", **asked)
        content = result.raw.model_dump(mode="json", by_alias=True)["content"]

        def read(uri):
            try:
                reply = server.ask("read_resource", uri).model_dump(mode="json", by_alias=True)
            except MCPError as error:
                return {"error": {"message": str(error)}}
            assert len(json.dumps(reply)) < 900_000
            return {"result": reply}

        page.expose_function("read", read)
        page.evaluate(HOST, [resource.text, asked, content])
        app = page.frame_locator("iframe")
        expect(app.locator("#answer")).to_contain_text("No answer")
        assert "get_clip_frames" in result["answer"]
        expect(app.locator("main")).not_to_contain_text("get_clip_frames")
        expect(app.locator("#options li")).to_have_text(["A. Red", "B. Tan"])
        expect(app.locator(".clip img[src]")).to_have_count(len(result["clips"]))
        page.wait_for_function("document.querySelector('iframe').height > 400")
        app.locator("#play").click()
        assert_plays(app)
        click_curve(app, 0.7)
        app.locator("#save").click()
        saved = page.wait_for_function("window.saved").json_value()
        assert from_jpeg(base64.b64decode(saved["blob"])).size == (640, 360)

        earlier = json.dumps({"question": "a cat", "exclude": ["8-20"]})  # as after a restart
        reply = read(
            f"keyclips://timeline/backdrop?{urlencode({'video': indexed, 'arguments': earlier})}"
        )
        assert json.loads(reply["result"]["contents"][0]["text"])["gaps"] == [[8, 20]]

        secret = videos.stills(tmp_path_factory.mktemp("outside") / "secret.mp4", ("chelsea", 1))
        for name, arguments, cause in [
            ("video", {"video": secret, "start": 0, "end": 1, "peak": 0}, "KEYCLIPS_ALLOWED_DIRS"),
            ("frame", {"video": indexed, "seconds": 99}, "past the end"),
            ("previews", {"video": indexed, "times": ",".join("1" * 33)}, "at most 32"),
        ]:
            reply = read(f"keyclips://timeline/{name}?{urlencode(arguments)}")
            assert cause in reply["error"]["message"]

        server.call("forget_video", video=indexed)
        page.evaluate(HOST, [resource.text, asked, content])
        expect(app.locator("#warnings")).to_contain_text("cannot be reached")
        expect(app.locator(".clip")).to_have_count(len(result["clips"]))
