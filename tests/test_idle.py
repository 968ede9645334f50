import gc
import weakref

import psutil

import keyclips
from keyclips.runtime.caller import Caller
from tests.support.programs import eventually


def test_an_idle_library_frees_its_models_and_children_and_answers_the_same_again(indexed):
    others = set(psutil.Process().children())
    with keyclips.Library(idle_seconds=0.5) as library:
        with library.idle.busy():
            first = library.select_key_clips(indexed, "a cup of coffee")
            library.get_clip_frames(indexed)
            tower = weakref.ref(library.retriever.encoder(Caller()).images())
            gc.collect()
            assert tower()
        eventually(lambda: tower() is None and set(psutil.Process().children()) <= others)
        assert library.select_key_clips(indexed, "a cup of coffee").clips == first.clips
