"""The SDK's real client, driven from ordinary tests."""

import base64
import io
import json
import os
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from PIL import Image

from tests.support.programs import KEYCLIPS


class Reply(dict):
    def __init__(self, result):
        super().__init__(json.loads(result.content[0].text))
        self.raw = result
        self.images = [
            Image.open(io.BytesIO(base64.b64decode(block.data))) for block in result.content[1:]
        ]


class Connection:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def ask(self, method, *arguments):
        return self._portal.call(getattr(self._client, method), *arguments)

    def start(self, tool, **arguments):
        """A future, which can be cancelled."""
        plain = {k: str(v) if isinstance(v, os.PathLike) else v for k, v in arguments.items()}
        return self._portal.start_task_soon(self._client.call_tool, tool, plain)

    def call(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content[0].text
        assert result.structured_content is None
        assert len(result.model_dump_json()) < 900_000
        return Reply(result)

    def finish(self, tool, **arguments):
        """Repeat the call as an agent is told to."""
        for _ in range(20):
            if (reply := self.call(tool, **arguments))["state"] not in ("working", "queued"):
                return reply
        raise AssertionError(f"{tool} never finished: {reply}")

    def index(self, path, state="complete"):
        for _ in range(20):
            videos = self.call("index_video", path=path, until=state)["videos"]
            if all(video["state"] in (state, "complete", "failed") for video in videos):
                return videos
        raise AssertionError(f"never {state}: {videos}")

    def error(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def connect(target=None, command=(*KEYCLIPS, "serve"), cwd=None, **options):
    target = target or StdioServerParameters(
        command=command[0], args=[*command[1:]], env=dict(os.environ), cwd=cwd
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(target, **options)) as client,
    ):
        yield Connection(portal, client)
