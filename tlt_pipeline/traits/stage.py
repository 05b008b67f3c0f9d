"""Traits by plot and by variety, their test against hand samples, and the files that breeders take away."""

import numpy as np
import pandas as pd

from tlt_pipeline.photos.stage import used_photos
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest, table_digest
from tlt_pipeline.traits.by_plot import plot_traits
from tlt_pipeline.traits.by_variety import variety_tables
from tlt_pipeline.traits.exports import exported_files
from tlt_pipeline.traits.prediction import predict_samples
from tlt_pipeline.traits.samples_file import read_samples
from tlt_pipeline.user_files import find_table

VERSION = 2


def derive_traits(season: Season) -> Outcome:
    """Its record also holds the exported files, by their names."""
    stages, settings, file = season.current_stages(), season.settings, find_table(season.folder, "samples")
    samples = read_samples(file, settings.photos.date_order) if file else pd.DataFrame()
    inputs = stages["ripeness"].digest, stages["trajectories"].digest, table_digest(samples)

    def derive(_: str) -> Record:
        plots = season.table("photos", "plots")
        is_flown = plots["plot"].isin(used_photos(season, "drone")["plot"])
        traits = plot_traits(
            plots.assign(kind=np.where(is_flown, "drone", "plot")),
            *(season.table("ripeness"), season.table("berries"), season.table("trajectories", "leads")),
            year=used_photos(season)["date"].min().year,
        )
        record = {"traits": traits, **variety_tables(traits), **predict_samples(season, samples, traits)}
        names = dict(entry.split("=", 1) for entry in settings.traits.breedbase_names)
        return record | exported_files(record, names, settings.simulated)

    key = digest("traits", VERSION, inputs, settings.traits.model_dump(), settings.simulated)
    return season.fit_each({"traits": key}, derive)
