"""Which pictures differ from an earlier one in so few patches that only those need embedding.

The other patches keep their keys and values from the earlier picture. On slides and screencasts
that saves two thirds of the time. docs/performance.md has what it does to the vectors.
"""

from dataclasses import dataclass, field

import numpy as np

from keyclips.arrays import Flags, Pixels

_CHANGED_LEVELS = 2  # the RMS difference of a patch, of 255
_MOST_CHANGED = 0.25  # of the patches


@dataclass
class Group:
    """A picture that is embedded whole, and others, each with its patches that differ from it."""

    reference: int
    followers: dict[int, Flags] = field(default_factory=dict)


def groups(patches: Pixels) -> list[Group]:
    """`patches` has the shape (pictures, patches, values). Followers are never references, so
    errors do not add up."""
    means, most = patches.mean(axis=2, dtype=np.float32), _MOST_CHANGED * patches.shape[1]
    found: list[Group] = []
    for number, own in enumerate(patches):
        # Means are far cheaper to compare, and can only understate a difference.
        gaps = np.abs(means[[group.reference for group in found]] - means[number])
        counts = (gaps > _CHANGED_LEVELS / 2).sum(axis=1)
        if found and counts.min() <= 2 * most:
            nearest = found[int(counts.argmin())]
            squares = (own.astype(np.float32) - patches[nearest.reference]) ** 2
            if (changed := squares.mean(axis=1) > _CHANGED_LEVELS**2).sum() <= most:
                changed[squares.sum(axis=1).argmax()] = True  # the graph needs at least one
                nearest.followers[number] = changed
                continue
        found.append(Group(number))
    return found
