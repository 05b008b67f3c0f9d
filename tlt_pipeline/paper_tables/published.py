"""What each of the paper's tables tries, and the figures that it prints."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    number: int
    title: str
    scale: str
    heads: tuple[str, ...]
    split: str
    published: dict[tuple[str, int], tuple[float, ...]]
    """By backbone and number of withheld varieties: a figure for each head, in days or as a share."""
    remark: str = ""


def _by_backbone(*rows: tuple[float, ...]) -> dict[tuple[str, int], tuple[float, ...]]:
    return {(name, 0): row for name, row in zip(("vit", "dinov2-base", "swin", "siglip"), rows, strict=True)}


TABLES = (
    Table(
        *(2, "Patches: time", "patch", ("time",), "side"),
        _by_backbone((3.51,), (3.39,), (5.166,), (4.41,)),
        "Published deviations: 3.17 (ViT), 3.55 (DINOv2), 5.01 (Swin) and 4.58 (SigLIP).",
    ),
    Table(
        *(3, "Patches: time and variety", "patch", ("time", "variety"), "side"),
        _by_backbone((3.49, 0.631), (3.56, 0.794), (5.32, 0.247), (4.29, 0.601)),
    ),
    Table(
        *(4, "Patches: time, variety and treatment", "patch", ("time", "variety", "treatment"), "side"),
        _by_backbone((5.65, 0.389, 0.775), (5.76, 0.514, 0.846), (5.74, 0.305, 0.805), (5.70, 0.326, 0.822)),
    ),
    Table(
        *(
            5,
            "Berries: time, variety, treatment and rot",
            "berry",
            ("time", "variety", "treatment", "rot"),
            "track",
        ),
        _by_backbone(
            (6.93, 0.459, 0.627, 0.935),
            (5.89, 0.548, 0.644, 0.948),
            (7.81, 0.461, 0.637, 0.935),
            (6.32, 0.452, 0.583, 0.947),
        ),
        "In the paper's data, always answering “sound” is right 90.7% of the time.",
    ),
    Table(
        *(6, "Withheld varieties: how well they lie apart on the map", "patch", ("variety",), "variety"),
        {("dinov2-base", 2): ((0.918 + 0.754) / 2,), ("siglip", 3): ((0.828 + 0.613) / 2,)},
        "Each published figure is the mean of two: 91.8% and 75.4% for DINOv2 without A, B and without D, G; "
        "82.8% and 61.3% for SigLIP without A, C, H and without F, B, D.",
    ),
    Table(
        *(7, "Withheld varieties: time", "patch", ("time",), "variety"),
        {
            ("dinov2-base", 2): (3.88,),
            ("dinov2-base", 3): (4.70,),
            ("siglip", 2): (4.19,),
            ("siglip", 3): (4.704,),
        },
        "The paper withholds D, G and A, G, H from DINOv2, and A, B and A, C, H from SigLIP.",
    ),
)
