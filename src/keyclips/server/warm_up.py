"""Load what the first query needs before it comes. Nothing is downloaded for this."""

from importlib import import_module

from keyclips.library import Library
from keyclips.models import catalogue, hub
from keyclips.runtime.caller import Caller


def _import_decoding(*_: object) -> None:
    for module in ("probe", "stills"):
        import_module(f"keyclips.media.{module}")


def warm_up(library: Library) -> None:
    if not library.store.path.exists():  # a server that has never indexed stays small
        return
    import_module("keyclips.retrieval.key_clips")
    if hub.on_disk(catalogue.encoder_name(library.settings)):
        library.retriever.encoder(Caller(trusted=False))
    _import_decoding()
    library.decoder.call(Caller(), _import_decoding)
