"""Three answerers behind one interface."""

from collections.abc import Callable

from keyclips.errors import ModelError
from keyclips.models import catalogue, hub
from keyclips.models.answerers.base import Answerer
from keyclips.settings import Settings


def load_answerer(settings: Settings, report: hub.Report, pulse: Callable[[], None]) -> Answerer:
    if settings.answer_url:
        from keyclips.models.answerers.remote import Remote

        key = settings.answer_key.get_secret_value() if settings.answer_key else None
        return Remote(settings.answer_url, key, settings.answer_model)

    name = catalogue.answerer_name(settings)
    folder = hub.fetch(name, report, settings.long_stall_seconds)
    report(f"loading {name}")
    from keyclips.models.answerers.local import Qwen, SmolVlm

    device = catalogue.resolve_device(settings.device)
    match hub.read_config(folder).get("model_type"):
        case "qwen2_5_vl":
            return Qwen(name, folder, device, pulse)
        case "smolvlm":
            return SmolVlm(name, folder, device, pulse)
        case other:
            raise ModelError(
                f"{name} is a {other} model. Set KEYCLIPS_ANSWER_MODEL to a Qwen2.5-VL or SmolVLM2 "
                "checkpoint, or serve this one and set KEYCLIPS_ANSWER_URL."
            )
