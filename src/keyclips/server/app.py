"""The MCP server: the tools, a prompt, the library as resources, and the timeline app."""

import base64
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server.apps import Apps, ResourcePermissions
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError
from pydantic import AnyUrl

from keyclips.errors import InputError, KeyclipsError
from keyclips.library import Library
from keyclips.present import page
from keyclips.results import Evidence, Result, VideoStatus
from keyclips.runtime.caller import Caller, OutputLimits, calling_as
from keyclips.server import guide, warm_up
from keyclips.tools import TOOLS
from keyclips.tools.registry import Tool
from keyclips.version import __version__

TIMELINE_URI = "ui://keyclips/timeline.html"
_TIMELINE_DATA_URI = "keyclips://timeline/"
_VIDEO_URI = "keyclips://videos/"
_WITH_TIMELINE = ("select_key_clips", "answer_question")
# What the strictest clients take: 30 s, 1 MB with base64, and 25,000 tokens of 28 x 28 pixels each.
_MAX_WAIT_SECONDS, _GRACE_SECONDS = 20, 12
_LIMITS = OutputLimits(
    images=12,
    image_side=2000,
    image_bytes=640_000,
    pixels=16_000 * 28 * 28,
    transcript_bytes=24_000,  # about 8,000 tokens
    listed_videos=40,
)
_RECENT_CALLS = 16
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


def _content(result: Result) -> types.CallToolResult:
    """No structuredContent: with it, several clients drop the text or the images."""
    text = result.model_dump_json()
    encoded = [base64.b64encode(image).decode() for image in result.images]
    blocks: list[types.ContentBlock] = [types.TextContent(text=text)]
    blocks += [types.ImageContent(data=data, mime_type="image/jpeg") for data in encoded]
    return types.CallToolResult(content=blocks)


class Server(MCPServer[None]):
    def __init__(self, library: Library) -> None:
        self._library = library
        apps = Apps()
        apps.add_html_resource(
            TIMELINE_URI,
            page.template(),
            name="Timeline",
            permissions=ResourcePermissions(clipboard_write={}),
        )
        super().__init__(
            "keyclips",
            instructions=guide.INSTRUCTIONS,
            version=__version__,
            extensions=[apps],
            log_level="WARNING",
        )
        self.prompt(title="Investigate a video")(guide.investigate_video)
        # An App asks for the curve of the call that it shows. An older one is searched again.
        self._recent: deque[tuple[dict[str, Any], Evidence]] = deque(maxlen=_RECENT_CALLS)
        self._threads = anyio.CapacityLimiter(256)

    def _videos(self) -> list[VideoStatus]:
        return self._library.list_videos(limit=1000).videos

    def _soon(self, prepare: Callable[[Library], None]) -> None:
        def run() -> None:
            with suppress(KeyclipsError, OSError):  # the call that needs what failed will say so
                prepare(self._library)

        timer = threading.Timer(_WARM_UP_DELAY_SECONDS, run)
        timer.daemon = True
        timer.start()

    async def _in_thread[T](self, work: Callable[[], T]) -> T:
        caller = Caller(
            trusted=False,
            max_wait_seconds=_MAX_WAIT_SECONDS,
            grace_seconds=_GRACE_SECONDS,
            limits=_LIMITS,
        )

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

    async def _timeline_data(self, uri: str) -> str:
        def read() -> str:
            from keyclips.pages import resources

            address = uri.removeprefix(_TIMELINE_DATA_URI)
            return resources.read(self._library, address, self._recent.copy())

        try:
            return await self._in_thread(read)
        except Exception as error:
            raise ResourceError(str(self._library.log.failure("timeline", error))) from error

    async def list_tools(self) -> list[types.Tool]:
        described = [_described(tool) for tool in TOOLS.values()]
        self._soon(warm_up.import_queries)
        return described

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> types.CallToolResult:
        try:
            if name not in TOOLS:
                raise InputError(f"There is no tool {name[:60]!r}. Use one of: {', '.join(TOOLS)}.")
            result = await self._in_thread(lambda: TOOLS[name].run(self._library, arguments))
            reply = _content(result)
        except Exception as error:
            message = str(self._library.log.failure(name, error)).encode(errors="replace").decode()
            return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
        if name == "index_video":
            self._soon(warm_up.load_models)
        elif name == "forget_video":
            self._recent.clear()
        elif isinstance(result, Evidence):
            self._recent.appendleft((arguments, result))
        return reply

    async def list_resources(self) -> list[types.Resource]:
        videos = []
        with suppress(KeyclipsError):  # hosts list at start-up; the tools explain a broken index
            videos = await self._in_thread(self._videos)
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
        if str(uri).startswith(_TIMELINE_DATA_URI):
            return [ReadResourceContents(await self._timeline_data(str(uri)), "application/json")]
        if not str(uri).startswith(_VIDEO_URI):
            return await super().read_resource(uri, context)
        try:
            videos = await self._in_thread(self._videos)
        except KeyclipsError as error:
            raise ResourceError(str(error)) from error
        for video in videos:
            if str(uri) == f"{_VIDEO_URI}{video.video_id}":
                return [ReadResourceContents(video.model_dump_json(), "application/json")]
        raise ResourceNotFoundError(f"No video is indexed as {uri}. List the resources again.")
