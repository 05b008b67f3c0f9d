"""The simulated season is reproducible, and its photos agree with its truth."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from tlt_pipeline.simulate import Design, photo_count, render_season
from tlt_pipeline.simulate.albedo import linear_rgb
from tlt_pipeline.simulate.card import chip_albedos
from tlt_pipeline.simulate.design import session_dates
from tlt_pipeline.simulate.ellipses import PIPE_LABEL, rasterise
from tlt_pipeline.simulate.fruit import kept_apart

SMALL = Design(treatments=1, replicates=1, photo_px=(600, 400), bogs=1, flights=2, photos_per_flight=1)
TINY = replace(SMALL, varieties=1, sessions=2, photo_px=(180, 120), flights=1, drone_px=(128, 96))


class Season(NamedTuple):
    folder: Path
    truth: Path

    def table(self, name):
        return pd.read_csv(self.truth / f"{name}.csv")

    def mask(self, path):
        return cv2.imread(str(self.truth / "masks" / f"{path}.png"), cv2.IMREAD_UNCHANGED)

    def exposure_free(self, path):
        """Linear RGB divided by the exposure that the EXIF states."""
        with Image.open(self.folder / path) as image:
            exif, srgb = image.getexif().get_ifd(ExifTags.IFD.Exif), np.asarray(image) / 255
        tags = ExifTags.Base
        exposure = (
            float(exif[tags.ExposureTime]) * exif[tags.ISOSpeedRatings] / float(exif[tags.FNumber]) ** 2
        )
        return np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92) / exposure

    def chips(self, path):
        """(24, 3) exposure-free colours of the card that OpenCV finds at a long side of 1024 px."""
        bgr = cv2.imread(str(self.folder / path))
        scale = 1024 / max(bgr.shape)
        detector = cv2.mcc.CCheckerDetector.create()
        assert detector.process(cv2.resize(bgr, None, fx=scale, fy=scale), 1), path
        corners = np.reshape(detector.getBestColorChecker().getColorCharts(), (24, 4, 2))
        linear, centres = self.exposure_free(path), (corners.mean(axis=1) / scale).astype(int)
        return np.array([linear[y - 4 : y + 5, x - 4 : x + 5].mean(axis=(0, 1)) for x, y in centres])


def render(design, root):
    season = Season(root / "season", root / "truth")
    render_season(design, *season)
    return season


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    return render(SMALL, tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return render(TINY, tmp_path_factory.mktemp("tiny"))


def test_same_seed_gives_same_bytes_on_any_number_of_threads(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("tlt_pipeline.simulate.season.MOST_THREADS", 1)
    again = render(TINY, tmp_path)
    assert contents(again.folder) == contents(tiny.folder)
    assert contents(again.truth) == contents(tiny.truth)


def test_another_seed_gives_other_photos(tiny, tmp_path):
    other = contents(render(replace(TINY, seed=1), tmp_path).folder)
    photos = {data for path, data in contents(tiny.folder).items() if path.lower().endswith(".jpg")}
    assert photos and not photos & set(other.values())


def test_a_photo_does_not_depend_on_the_other_plots(tiny, tmp_path):
    larger = render(replace(TINY, varieties=2, replicates=2, bogs=0), tmp_path)
    path = "2024-09-14/P001.jpg"
    assert (larger.folder / path).read_bytes() == (tiny.folder / path).read_bytes()


def test_progress_is_reported_once_per_photo(tmp_path):
    calls = []
    render_season(TINY, tmp_path / "season", tmp_path / "truth", lambda: calls.append(1))
    assert len(calls) == photo_count(TINY) == len(list(tmp_path.glob("season/**/*.[jJ]*"))) == 6


def test_the_season_holds_no_truth(season):
    others = set(contents(season.folder)) - set(season.table("photos")["path"])
    assert others == {"plots.csv", "clicks/berries.csv", "clicks/complete.csv", "weather.csv", "season.toml"}
    assert (season.folder / "season.toml").read_text() == "simulated = true\n"
    plots = pd.read_csv(season.folder / "plots.csv")
    assert list(plots) == ["plot", "variety", "treatment", "rep", "block", "row", "column"]
    assert list(pd.read_csv(season.folder / "clicks/berries.csv")) == ["photo", "x", "y", "track", "rotten"]


def test_truth_inside_the_season_is_refused(tmp_path):
    with pytest.raises(ValueError, match="outside the season"):
        render_season(TINY, tmp_path, tmp_path / "truth")


@pytest.mark.parametrize("wrong", [{"treatments": 3}, {"sessions": 200}, {"lead_days": (("P999", 5.0),)}])
def test_an_impossible_design_is_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Design(**wrong)


@pytest.mark.parametrize("sessions", [2, 3, 6, 52, 103])
def test_dates_are_distinct_and_span_the_season(sessions):
    dates = session_dates(Design(sessions=sessions))
    assert dates == sorted(set(dates)) and len(dates) == sessions
    assert (str(dates[0]), str(dates[-1])) == ("2024-06-04", "2024-09-14")


def test_rasteriser_agrees_with_the_ellipse_equation():
    rng = np.random.default_rng(0)
    centre, along, across = (rng.normal(mean, 9, (40, 2)) @ (1, 1j) for mean in (20, 0, 0))
    y, x = np.mgrid[:40, :50]
    expected = np.zeros((40, 50), int)
    for number, (middle, a, b) in enumerate(zip(centre, along, across, strict=True), start=1):
        offset = x + 1j * y - middle
        u, v = (offset * b.conj()).imag / (a * b.conj()).imag, (offset * a.conj()).imag / (b * a.conj()).imag
        expected[u**2 + v**2 <= 1] = number
    assert np.array_equal(rasterise(centre, along, across, np.arange(1, 41), (40, 50)), expected)


def test_clicks_land_on_their_berry(season):
    clicks, berries = pd.read_csv(season.folder / "clicks/berries.csv"), season.table("berries")
    clicks["berry"] = [season.mask(click.photo)[click.y, click.x] for click in clicks.itertuples()]
    hit = clicks.merge(
        berries, left_on=["photo", "berry"], right_on=["path", "berry"], suffixes=("", "_true")
    )
    assert len(hit) == len(clicks)
    assert hit["track"].equals(hit["track_true"]) and hit["rotten"].equals(hit["rotten_true"])
    assert (np.hypot(hit["x"] - hit["x_px"], hit["y"] - hit["y_px"]) < 1.2 * hit["radius_px"]).all()
    dates_per_track = hit.groupby("track").size()
    assert len(dates_per_track) == SMALL.tracked_plots * SMALL.tracks_per_plot and dates_per_track.min() >= 3
    assert hit["track"].isna().sum() == SMALL.flights * SMALL.clicks_per_drone_photo


def test_true_homographies_agree_with_sift_on_neighbouring_dates(season):
    photos = season.table("photos").query("plot == 'P001'")
    to_ground = photos.loc[:, "h11":"h33"].to_numpy().reshape(-1, 3, 3)
    greys = [cv2.imread(str(season.folder / path), cv2.IMREAD_GRAYSCALE) for path in photos["path"]]
    features = [cv2.SIFT.create(1500).detectAndCompute(grey, None) for grey in greys]

    def agreeing_matches(first, second):
        (points, descriptors), (other_points, other_descriptors) = features[first], features[second]
        pairs = cv2.BFMatcher().knnMatch(descriptors, other_descriptors, k=2)
        matches = [best for best, runner_up in pairs if best.distance < 0.8 * runner_up.distance]
        source = np.array([[points[match.queryIdx].pt for match in matches]])
        expected = cv2.perspectiveTransform(source, np.linalg.inv(to_ground[second]) @ to_ground[first])[0]
        return (np.linalg.norm(expected - [other_points[m.trainIdx].pt for m in matches], axis=1) < 4).sum()

    neighbours = [agreeing_matches(index, index + 1) for index in range(len(photos) - 1)]
    assert min(neighbours) > 60
    assert agreeing_matches(0, len(photos) - 1) < min(neighbours) / 4


def test_cards_are_found_and_their_brightness_matches_exif(season):
    cards = season.table("photos").query("kind == 'card'")
    assert len(cards) == SMALL.sessions + SMALL.flights
    grey = np.array(
        [season.chips(card.path)[20, 1] / card.light_level / card.cast_g for card in cards.itertuples()]
    )
    assert cards["exposure_gain"].max() > 2 * cards["exposure_gain"].min()
    assert grey == pytest.approx(grey.mean(), rel=0.06)


def test_card_and_exif_recover_the_berries_albedo(season):
    berries = season.table("berries").query("visible_share > 0.9 and radius_px > 8 and not rotten")
    for path, in_photo in berries.query("plot in ['P002', 'B1']").groupby("path"):
        card_path = (Path(path).parents[1 if path.startswith("drone") else 0] / "card.jpg").as_posix()
        correction = np.linalg.lstsq(season.chips(card_path), chip_albedos())[0]
        corrected, mask = season.exposure_free(path) @ correction, season.mask(path)
        seen = np.array([np.median(corrected[mask == berry], axis=0) for berry in in_photo["berry"]])
        true = linear_rgb(in_photo[["lab_l", "lab_a", "lab_b"]].to_numpy())
        # Shade takes some light away, but leaves the hue.
        assert 0.7 < np.median(seen.sum(axis=1) / true.sum(axis=1)) < 1.25, path
        hue_error = seen / seen.sum(axis=1, keepdims=True) - true / true.sum(axis=1, keepdims=True)
        assert np.median(np.abs(hue_error)) < 0.06, path


def test_varieties_ripen_in_planted_order(season):
    assert season.table("plots").head(3)["red_day"].is_monotonic_increasing
    red = season.table("ripeness").pivot(index="date", columns="plot", values="red_share")
    red = red[["P001", "P002", "P003"]].dropna()
    assert (red.iloc[0] == 0).all() and (red.iloc[-1] > 0.8).all()
    assert (red.sum().diff().dropna() < -0.1).all()


def test_a_plot_can_be_planted_off_schedule(tiny, tmp_path):
    behind = render(replace(TINY, lead_days=(("P001", -20.0),)), tmp_path)
    assert list(tiny.table("plots")["red_day"] - behind.table("plots")["red_day"]) == pytest.approx([-20, 0])
    late, usual = (each.table("berries").query("plot == 'P001'")["lab_l"] for each in (behind, tiny))
    assert late.mean() > usual.mean() + 3


def test_the_canopy_overgrows_the_pipe(season):
    photos = season.table("photos").query("kind == 'plot'")
    pipe = (
        photos["path"]
        .map(lambda path: (season.mask(path) == PIPE_LABEL).mean())
        .groupby(photos["date"])
        .mean()
    )
    assert 0 < pipe.iloc[-1] < 0.8 * pipe.iloc[0]


def test_berries_do_not_pass_through_each_other():
    random = np.random.default_rng(0)
    (x, y, height, rest), radius = random.uniform(0, 60, (4, 40)), random.uniform(6, 9, 40)
    centres = np.column_stack([x, y, kept_apart(x + 1j * y, radius, height, rest)])
    first, second = np.triu_indices(40, 1)
    apart = np.linalg.norm(centres[first] - centres[second], axis=1)
    assert (apart > radius[first] + radius[second] - 0.01).all()
    assert centres[rest.argmax(), 2] == height[rest.argmax()]
