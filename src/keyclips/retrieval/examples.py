"""Search by example: an image file, or a moment of a video written as `video@time`."""

from keyclips.catalog.lookup import Catalog
from keyclips.catalog.paths import require_file, to_path
from keyclips.clock import parse_time, span_of
from keyclips.errors import InputError
from keyclips.media import images
from keyclips.media.identity import stamp
from keyclips.models import queries
from keyclips.models.encoder import Encoder
from keyclips.runtime.caller import Caller
from keyclips.runtime.decoder import Decoder
from keyclips.runtime.tasks import Task, Tasks


def example_query(
    catalog: Catalog, decoder: Decoder, tasks: Tasks, caller: Caller, encoder: Encoder, image: str
) -> queries.Query:
    from keyclips.media import stills

    name, at, when = image.rpartition("@")
    if at and not stamp(to_path(image)):
        try:
            seconds = parse_time(when)
        except ValueError as error:
            raise InputError(f"image is neither a file nor video@time: {error}.") from None
        path, info = catalog.find_file(caller, name)
        span_of(seconds, None, info.duration)
    else:
        path, info = to_path(image), None
        catalog.access(caller).require(path)
        require_file(path)

    def embed(task: Task[queries.Query]) -> queries.Query:
        tower = encoder.images()
        if info:
            size = tower.size or images.shrunk((info.width, info.height), 640)
            picture = decoder.call(task, stills.pixels, path, info, [(seconds, size)])[0][1]
        else:
            picture = images.read_example(path, tower.size)
        return queries.for_example(tower.encode([picture])[0])

    return tasks.run(caller, ("example", image, stamp(path)), "reading the example", embed)
