"""Load what the first query needs before it comes. Nothing is downloaded for this."""

from importlib import import_module

from keyclips.models import hub
from keyclips.tools.caller import Caller
from keyclips.tools.core import pictures
from keyclips.tools.core.session import current_session


def _load_decoder() -> None:
    for module in ("probe", "stills"):
        import_module(f"keyclips.media.{module}")


def warm_up(*, always: bool) -> None:
    """Unless `always`, a server that has never indexed anything stays small."""
    session = current_session()
    if always or session.store.path.exists():
        import_module("keyclips.tools.core.choosing")
        if hub.on_disk(session.encoder):
            pictures.ready_encoder(session, Caller())
        _load_decoder()
        with session.decoders.child() as child:
            child.call(_load_decoder)
