"""The MCP server: the tools, a prompt, the library as resources, and the timeline app."""

import base64
import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import anyio
from mcp import types
from mcp.server.apps import Apps, client_supports_apps
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError
from pydantic import AnyUrl

from keyclips import timeline
from keyclips.errors import InputError, KeyclipsError, explain
from keyclips.results import Evidence, Result, VideoStatus
from keyclips.server import guide
from keyclips.tools import TOOLS, list_videos
from keyclips.tools.caller import Caller, calling_as
from keyclips.tools.registry import Tool
from keyclips.version import __version__

T = TypeVar("T")

TIMELINE_URI = "ui://keyclips/timeline.html"
_VIDEO_URI = "keyclips://videos/"
_WITH_TIMELINE = ("select_key_clips", "answer_question")
_MOST_BYTES = 880_000
_WARM_UP_DELAY_SECONDS = 0.2  # so that the reply which prompts it goes out first


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only)
    if not tool.read_only:
        hints.destructive_hint = tool.destructive
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.schema(),
        annotations=hints,
        _meta={"ui": {"resourceUri": TIMELINE_URI}} if tool.name in _WITH_TIMELINE else None,
    )


def _content(result: Result, *, for_app: bool) -> types.CallToolResult:
    """No structuredContent: with it, several clients drop the text or the images."""
    text = result.model_dump_json()
    encoded = [base64.b64encode(image).decode() for image in result.images]
    blocks: list[types.ContentBlock] = [types.TextContent(text=text)]
    blocks += [types.ImageContent(data=data, mime_type="image/jpeg") for data in encoded]
    meta = None
    if for_app and isinstance(result, Evidence):  # `_meta` reaches the page and not the model
        room = _MOST_BYTES - 2 * len(text.encode()) - sum(map(len, encoded))
        meta = {timeline.META_KEY: timeline.page_data(result, most_bytes=room)}
    return types.CallToolResult(content=blocks, _meta=meta)


def _warm_up(*, always: bool) -> None:
    with suppress(KeyclipsError):  # the call that needs what failed will say so
        from keyclips.tools.core.warming import warm_up

        warm_up(always=always)


def _warm_up_soon(*, always: bool) -> None:
    timer = threading.Timer(_WARM_UP_DELAY_SECONDS, _warm_up, kwargs={"always": always})
    timer.daemon = True
    timer.start()


def _library() -> list[VideoStatus]:
    return list_videos(limit=1000).videos


class Server(MCPServer[None]):
    def __init__(self) -> None:
        apps = Apps()
        apps.add_html_resource(TIMELINE_URI, timeline.template(), name="Timeline")
        super().__init__(
            "keyclips",
            instructions=guide.INSTRUCTIONS,
            version=__version__,
            extensions=[apps],
            log_level="WARNING",
        )
        self.prompt(title="Investigate a video")(guide.investigate_video)
        self._threads = anyio.CapacityLimiter(256)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        caller = Caller(over_mcp=True)

        def run() -> T:
            with calling_as(caller):
                return work()

        try:
            return await anyio.to_thread.run_sync(
                run, abandon_on_cancel=True, limiter=self._threads
            )
        except anyio.get_cancelled_exc_class():
            caller.cancelled.set()
            raise

    async def list_tools(self) -> list[types.Tool]:
        described = [_described(tool) for tool in TOOLS.values()]
        _warm_up_soon(always=False)
        return described

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> types.CallToolResult:
        for_app = context is not None and client_supports_apps(context)
        try:
            if name not in TOOLS:
                raise InputError(f"There is no tool {name[:60]!r}. Use one of: {', '.join(TOOLS)}.")
            result = await self._in_thread(
                lambda: _content(TOOLS[name].run(arguments), for_app=for_app)
            )
        except Exception as error:
            if not isinstance(error, KeyclipsError):
                logging.getLogger(__name__).exception("%s failed", name)
            message = str(explain(error)).encode(errors="replace").decode()
            return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
        if name == "index_video":
            _warm_up_soon(always=True)
        return result

    async def list_resources(self) -> list[types.Resource]:
        videos = []
        with suppress(KeyclipsError):  # hosts list at start-up; the tools explain a broken index
            videos = await self._in_thread(_library)
        return await super().list_resources() + [
            types.Resource(
                uri=f"{_VIDEO_URI}{video.video_id}",
                name=video.path.replace("\\", "/").rpartition("/")[2],
                description=f"{video.duration_seconds:g} s, {video.state}",
                mime_type="application/json",
            )
            for video in videos
        ]

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[None, Any] | None = None
    ) -> Iterable[ReadResourceContents] | types.InputRequiredResult:
        if not str(uri).startswith(_VIDEO_URI):
            return await super().read_resource(uri, context)
        try:
            videos = await self._in_thread(_library)
        except KeyclipsError as error:
            raise ResourceError(str(error)) from error
        for video in videos:
            if str(uri) == f"{_VIDEO_URI}{video.video_id}":
                return [ReadResourceContents(video.model_dump_json(), "application/json")]
        raise ResourceNotFoundError(f"No video is indexed as {uri}. List the resources again.")
