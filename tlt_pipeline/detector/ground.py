"""The ground in a photo on which every berry is clicked."""

from collections.abc import Iterable

import numpy as np
import scipy
import shapely

from tlt_pipeline.berries.marks import Box
from tlt_pipeline.imaging.types import Floats

GAP_SPACINGS, GAP_RADII = 10, (20, 40)
MARGIN_RADII = 1.5


def complete_ground(clicks: Floats, marked: Iterable[Box], radius_px: float) -> shapely.Geometry:
    """The areas that the user has marked. Without any, the ground between clicks that lie close together."""
    if boxes := [shapely.box(*box) for box in sorted(marked)]:
        return shapely.union_all(boxes)
    if len(clicks) < 3:
        return shapely.Polygon()
    spacing = np.median(scipy.spatial.KDTree(clicks).query(clicks, [2])[0])
    widest_gap = np.clip(GAP_SPACINGS * spacing, *np.multiply(GAP_RADII, radius_px))
    triangles = shapely.get_parts(shapely.delaunay_triangles(shapely.multipoints(clicks)))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)
    close = np.linalg.norm(np.diff(corners, axis=1), axis=2).max(axis=1) <= widest_gap
    return shapely.union_all(triangles[close]).buffer(MARGIN_RADII * radius_px)
