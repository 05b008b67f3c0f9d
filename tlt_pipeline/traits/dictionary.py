"""Every trait, with its unit and its method."""

from dataclasses import dataclass
from typing import Literal

NOT_REACHED, PASSED = "not reached", "before the first photo"


@dataclass(frozen=True)
class Trait:
    name: str
    label: str
    unit: str
    method: str
    kind: Literal["number", "share", "day"] = "number"
    has_status: bool = False
    """Whether a column `<name>_status` says why it is blank."""
    by_variety: bool = True


TRAITS = (
    Trait(
        *("red_50_day", "Half red", "day of the year"),
        "When the red share passed 50%: between the photos on either side, on the logit scale.",
        kind="day",
        has_status=True,
    ),
    Trait(
        *("ripening_rate_points_per_day", "Ripening rate", "points a day"),
        "50 percentage points, over the days from 25% red to 75% red.",
        has_status=True,
    ),
    Trait(
        *("ripening_10_90_days", "From 10 to 90% red", "days"),
        "The days from 10% red to 90% red.",
        has_status=True,
    ),
    Trait(
        *("uniformity", "Uniformity", "0 to 1"),
        "1 less half the standard deviation of the berries' albedo classes, when half were red. "
        "It is 1 if all are in one class, and 0 if half are green and half dark red.",
        has_status=True,
    ),
    Trait(
        *("final_red_share", "Final red share", "share"),
        "The red share on the last date, once the plot has finished ripening.",
        kind="share",
        has_status=True,
    ),
    Trait(
        *("berries_per_m2", "Berry count", "a m²"),
        "Detected berries that show from above: the median of the last three dates. It needs a scale.",
    ),
    Trait(
        *("berries_per_photo", "Berry count", "a photo"),
        "The same, for each photo. It compares only between photos that cover as much ground.",
    ),
    Trait(
        *("berry_diameter_mm", "Berry size", "mm"),
        "The diameter of a circle of the berry's area, on the last date. It is the upper quartile, "
        "since a berry that is partly covered measures small. It needs a scale.",
    ),
    Trait(
        *("berry_diameter_px", "Berry size", "px"),
        "The same, in pixels. It compares only between photos that are taken from one distance.",
    ),
    Trait(
        *("rot_share", "Rot share", "share"),
        "Of the tracked berries and the latest clicked ones, those that are marked rotten. "
        "It is blank if no berry of the season is marked rotten.",
        kind="share",
    ),
    Trait(
        *("lead_days", "Lead over its variety", "days"),
        "How far the whole canopy is ahead of the variety's other plots.",
        by_variety=False,
    ),
    Trait(
        *("lead_over_check_days", "Lead over the check", "days"),
        "How far the whole canopy is ahead of the plots of trajectories.check_variety.",
    ),
)
BY_NAME = {trait.name: trait for trait in TRAITS}
