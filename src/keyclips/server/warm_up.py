"""Prepare for the first query before it comes. Nothing is downloaded for this."""

from importlib import import_module

from keyclips.library import Library
from keyclips.runtime.caller import Caller


def _import_decoding(*_: object) -> None:
    for module in ("probe", "stills"):
        import_module(f"keyclips.media.{module}")


def import_queries(library: Library) -> None:
    """No model is loaded, so a server that is never called stays small."""
    if library.store.path.exists():
        for module in ("retrieval.key_clips", "present.sheets", "models.encoder_int8"):
            import_module(f"keyclips.{module}")


def load_models(library: Library) -> None:
    """For when a query is sure to come. They are unloaded again if it does not."""
    from keyclips.models import catalogue, hub

    import_queries(library)
    with library.idle.busy():
        if hub.on_disk(catalogue.encoder_name(library.settings)):
            library.retriever.encoder(Caller(trusted=False))
        _import_decoding()
        library.decoder.call(Caller(), _import_decoding)
