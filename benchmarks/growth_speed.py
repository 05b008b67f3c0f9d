"""Training, map and trajectories on simulated features of the paper's size, imports included.

Run: python -m benchmarks.growth_speed
"""

from benchmarks.common import peak_gb, scratch, show
from benchmarks.planted_features import FITS, Planting, fit, plant


def main() -> None:
    with scratch() as work:
        stages = fit(plant(Planting(), work)).current_stages()
    seconds = {f"{stage} s": stages[stage].seconds for stage in FITS}
    show("30,784 patches", [seconds | {"all s": sum(seconds.values()), "peak GB": peak_gb()}])


if __name__ == "__main__":
    main()
