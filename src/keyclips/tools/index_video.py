from typing import Annotated

from pydantic import Field

from keyclips.results import Videos
from keyclips.settings import Level
from keyclips.tools.arguments import Place, Wait
from keyclips.tools.caller import current_caller
from keyclips.tools.registry import tool


@tool("Index a video", "index", read_only=False)
def index_video(
    path: Annotated[Place, Field(description="File, folder (recursive) or http(s) URL")],
    wait_seconds: Wait = None,
    until: Annotated[Level | None, Field(description="Wait for this state, not the next")] = None,
) -> Videos:
    """Index a video once, in the background; call again to wait further or to retry. Query as
    soon as state is `searchable`. `ready` adds brief events, `complete` every second. Subtitles,
    speech and screen text are separate tracks. Known content is never indexed twice."""
    from keyclips.tools.core import intake
    from keyclips.tools.core.session import current_session

    return intake.index(current_session(), current_caller(), str(path), wait_seconds, until)
