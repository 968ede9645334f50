import numpy as np

from keyclips.arrays import unit
from keyclips.selection.timeline import Timeline


def timeline(vectors, cuts=()):
    """One sample a second. `cuts` are the samples that start a shot."""
    places = np.arange(len(vectors))
    times, everything = places.astype(float), np.ones(len(vectors), bool)
    shots = np.cumsum(np.isin(places, cuts))
    return Timeline(times, times, times + 1, shots, everything, everything, places, unit(vectors))
