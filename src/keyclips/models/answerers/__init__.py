"""Local checkpoints and servers behind one interface."""

import gc
from collections.abc import Callable

from keyclips.models import catalogue, hub
from keyclips.models.answerers import choice
from keyclips.models.answerers.base import Answerer, TooLargeError
from keyclips.settings import Settings


def load_answerer(settings: Settings, report: hub.Report, pulse: Callable[[], None]) -> Answerer:
    if settings.answer_url:
        from keyclips.models.answerers.remote import Remote

        key = settings.answer_key.get_secret_value() if settings.answer_key else None
        return Remote(settings.answer_url, key, settings.answer_model)

    *larger, smallest = choice.candidates(settings)
    for name in larger:
        try:
            return _load_local(name, settings, report, pulse)
        except TooLargeError:
            report(f"{name} does not fit in memory")
        gc.collect()
    return _load_local(smallest, settings, report, pulse)


def _load_local(
    name: str, settings: Settings, report: hub.Report, pulse: Callable[[], None]
) -> Answerer:
    report(f"loading {name}")
    from keyclips.models.answerers import families

    stall = settings.long_stall_seconds
    family = families.family_of(name, hub.fetch_description(name, report, stall))
    folder = hub.fetch(name, report, stall)
    report(f"loading {name}")
    device = catalogue.resolve_device(settings.device)
    return family(name, folder, device, pulse, settings.folder("models"))
