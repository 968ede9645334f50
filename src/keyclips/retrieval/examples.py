"""Search by example: an image file, or a moment of a video written as `video@time`."""

from keyclips.arrays import Box, Pixels
from keyclips.catalog.lookup import Catalog
from keyclips.catalog.paths import require_file, to_path
from keyclips.clock import parse_time, span_of
from keyclips.errors import InputError
from keyclips.media import images
from keyclips.media.identity import stamp
from keyclips.models import queries, regions
from keyclips.models.encoder import Encoder, ImageTower
from keyclips.runtime.caller import Caller
from keyclips.runtime.decoder import Decoder
from keyclips.runtime.tasks import Task, Tasks


def _embedded(tower: ImageTower, picture: Pixels, crop: Box | None) -> queries.Query:
    height, width, _ = picture.shape

    def part(box: Box) -> Pixels:
        shape = round(width * (box[2] - box[0])) or 1, round(height * (box[3] - box[1])) or 1
        return images.part_of(picture, box, tower.size or images.shrunk(shape, 640))

    vectors = tower.encode([part(box) for box in ((0, 0, 1, 1), crop) if box])
    in_place = vectors[0, regions.most_like(crop)] if crop and vectors.shape[1] > 1 else None
    return queries.for_example(vectors[-1, 0], vectors[-1, 0] if in_place is None else in_place)


def example_query(
    catalog: Catalog,
    decoder: Decoder,
    tasks: Tasks,
    caller: Caller,
    encoder: Encoder,
    image: str,
    crop: Box | None,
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
        if info:
            size = images.shrunk((info.width, info.height), 1920)
            picture = decoder.call(task, stills.pixels, path, info, [(seconds, size)])[0][1]
        else:
            picture = images.read_example(path)
        return _embedded(encoder.images("cpu" if encoder.measured else None), picture, crop)

    return tasks.run(caller, ("example", image, crop, stamp(path)), "reading the example", embed)
