"""Align one plot's photos in the order taken, each against several earlier ones.

A photo that fits no earlier one starts a group of its own. The largest group is the plot, and its first
photo the reference, so a stray photo changes nothing even when it comes first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tlt_pipeline.alignment.matchers import Matchers, View
from tlt_pipeline.alignment.verification import polish, verify
from tlt_pipeline.imaging.types import Homography

RECENT_ANCHORS = 3
POLISH_STEPS_BACK = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Link:
    """A photo's place in its group."""

    index: int
    homography: Homography
    """From its view to the view of the group's first photo."""
    matcher: str
    inliers: int = 0


Group = list[Link]


@dataclass
class Chain:
    groups: list[Group] = field(default_factory=list)
    latest: Group | None = None

    @property
    def largest(self) -> Group:
        return max(self.groups, key=len)

    def open_groups(self) -> list[Group]:
        """Those that the next photo may join."""
        if self.latest is None:
            return []
        return [self.largest] if self.latest is self.largest else [self.largest, self.latest]

    def add(self, link: Link, group: Group | None) -> None:
        if group is None:
            self.groups.append(group := [])
        group.append(link)
        self.latest = group


def polishing_links(group: Group) -> list[Link]:
    """The reference, and photos ever further back."""
    places = {0} | {len(group) - back for back in POLISH_STEPS_BACK if back < len(group)}
    return [group[place] for place in sorted(places)]


def anchor_links(group: Group) -> list[Link]:
    return group[: -RECENT_ANCHORS - 1 : -1]


def link_photo(
    index: int, groups: Sequence[Group], view_of: Callable[[int], View], matchers: Matchers
) -> tuple[Link, int | None]:
    """Photo `index`'s link, and which of the groups it joins; None if it starts its own."""
    view = view_of(index)
    ours = replace(view.texture)  # a copy, so that its spectra do not stay in memory with the view
    for number, group in enumerate(groups if ours.is_enough else ()):
        anchors = anchor_links(group)
        for matcher, chosen, guess in matchers.guesses(view, [view_of(link.index) for link in anchors]):
            anchor = anchors[chosen]
            to_anchor = verify(ours, view_of(anchor.index).texture, guess)
            if to_anchor is not None:
                links = {link.index: link for link in (*polishing_links(group), anchor)}
                others = [(view_of(link.index).texture, link.homography) for link in links.values()]
                homography, inliers = polish(ours, anchor.homography @ to_anchor, others)
                return Link(index, homography / homography[2, 2], matcher, inliers), number
    return Link(index, np.eye(3), "reference"), None
