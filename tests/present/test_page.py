"""The timeline in real Chromium."""

import shutil

import pytest
from mcp.client.extension import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from playwright.sync_api import expect, sync_playwright

from tests.support import programs, videos
from tests.support.clients import connect

MARKUP = "</script><img src=x onerror=alert(1)>"
HOST = """([html, result]) => {
  const frame = Object.assign(document.createElement("iframe"), { srcdoc: html, width: 800 });
  frame.sandbox = "allow-scripts";
  const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ data }) => {
    if (data.method === "ui/initialize") send({ id: data.id, result: { hostContext: { theme: "dark" } } });
    if (data.method === "ui/notifications/initialized") send({ method: "ui/notifications/tool-result", params: result });
    if (data.method === "ui/notifications/size-changed") frame.height = data.params.height;
  });
  document.body.append(frame);
}"""


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=programs.need("chromium"))
        page, trouble = browser.new_page(offline=True), []
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: trouble.append(what))
        yield page
        browser.close()
    assert trouble == []


def paper_colour(scope):
    return scope.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")


def test_the_page_steps_by_click_and_key_and_shows_markup_as_text(indexed, page, tmp_path):
    video = shutil.copy(indexed, tmp_path / "a&amp;'b.mp4")
    videos.srt(video.with_suffix(".srt"), (24, 32, MARKUP.replace("<", "&lt;")))
    programs.cli(
        "select",
        video,
        f"a cat {MARKUP}",
        "--start",
        24,
        "--end",
        32,
        "--budget",
        2,
        "--html",
        tmp_path / "t.html",
    )
    page.goto((tmp_path / "t.html").as_uri())
    expect(page.locator("#name")).to_have_text(video.name)
    expect(page.locator("#query")).to_contain_text(MARKUP)
    expect(page.locator("#words")).to_contain_text(MARKUP)
    assert page.locator("#frame").evaluate("image => image.naturalWidth") == 640
    assert page.locator("#line").get_attribute("d").count("L") >= 8

    seen = [page.locator("#position").inner_text()]
    for act in (
        page.locator(".clip[aria-pressed=true]").click,
        lambda: page.keyboard.press("ArrowLeft"),
        lambda: page.keyboard.press("ArrowDown"),
    ):
        act()
        seen.append(page.locator("#position").inner_text())
    assert (
        seen[0] == seen[2] != seen[1]
        and seen[1].startswith("Clip 1")
        and seen[3].startswith("Clip 2")
    )

    light = paper_colour(page)
    page.emulate_media(color_scheme="dark")
    assert (light, paper_colour(page)) == ("rgb(255, 255, 255)", "rgb(22, 23, 26)")


def test_a_host_shows_the_same_page_at_no_cost_to_the_model(indexed, server, page):
    asked = {"video": indexed, "question": "What colour is the bus?"}
    with connect(extensions=[advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]) as host:
        tool = next(tool for tool in host.ask("list_tools").tools if tool.name == "answer_question")
        (resource,) = host.ask("read_resource", tool.meta["ui"]["resourceUri"]).contents
        result = host.finish("answer_question", **asked).raw
    plain = server.finish("answer_question", **asked).raw
    assert result.content == plain.content and "keyclips/timeline" not in (plain.meta or {})
    assert resource.mime_type == APP_MIME_TYPE

    page.evaluate(HOST, [resource.text, result.model_dump(mode="json", by_alias=True)])
    app = page.frame_locator("iframe")
    expect(app.locator("#answer")).to_contain_text("evidence is missing")
    expect(app.locator(".clip img")).to_have_count(8)
    assert paper_colour(app) == "rgb(22, 23, 26)"
    page.wait_for_function("document.querySelector('iframe').height > 400")
