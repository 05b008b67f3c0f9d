"""A detector that is trained on simulated flights, and named by other seasons."""

import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
import scipy
from PIL import Image

from benchmarks.common import run_stages
from benchmarks.flights import errors
from tlt_pipeline.detector import finder as finder_module
from tlt_pipeline.detector.finder import Finder, detector_runtime
from tlt_pipeline.detector.found import pair_up
from tlt_pipeline.detector.learning import widened
from tlt_pipeline.detector.lesson import Lesson
from tlt_pipeline.detector.network import Network
from tlt_pipeline.errors import InputError
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.results import DETECTOR, publish
from tlt_pipeline.simulate import Design, render_season

DESIGN = Design(5, sessions=0, bogs=1, flights=3, clicks_per_drone_photo=12)
PHOTO = "drone/2024-09-13/B1/DJI_0001.JPG"


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    root = tmp_path_factory.mktemp("flights")
    render_season(DESIGN, root / "2024", root / "truth")
    (root / "2024/weather.csv").write_text("date,tmin,tmax\n2024-07-27,65,95\n2024-09-12,60,90")
    season = run_stages(root / "2024", root / "data", "ripeness", **{"detector.steps": 120})
    run_stages(root / "2024", root / "data", "report", **{"detector.steps": 120})
    publish(season)
    return season


@pytest.fixture(scope="module")
def finder(taught):
    return Finder(Network.from_bytes((taught.results_dir / DETECTOR).read_bytes()), detector_runtime("cpu"))


def test_berries_of_every_colour_are_found_from_clicked_corners(taught):
    found = errors(taught.table("ripeness"), taught.folder.parent / "truth")
    assert found["true"].iloc[0] == 0 and found["true"].iloc[-1] > 0.9
    assert found["error"].abs().max() < 0.15 and found["count ratio"].between(0.7, 1.3).all()


def test_a_clicked_berry_is_not_counted_again(taught):
    berries = taught.table("berries").query("path == @PHOTO")
    clicked, detected = (
        berries.loc[berries["source"] == source, ["x_px", "y_px"]] for source in ("click", "detected")
    )
    assert len(clicked) > 9 and scipy.spatial.distance.cdist(clicked, detected).min() > 4


def test_the_report_gives_the_risk_the_heat_and_the_detectors_recall(taught):
    html = (taught.results_dir / "report.html").read_text()
    assert "Risk of overheating: <b>since" in html and "Red and hot: 1 day, the last on 12 Sep" in html
    assert "The berries found in" in html and "albedo.centres = [[" in html and "<th>Sure of" in html


def test_seams_neither_double_nor_lose_berries(taught, finder, monkeypatch):
    pixels = decode(taught.folder / PHOTO)
    found = []
    for tile_px in (1024, 160):
        monkeypatch.setattr(finder_module, "TILE_PX", tile_px)
        found.append(finder.find(pixels))
    whole, tiled = found
    assert len(pair_up(tiled.centres, whole.centres, whole.radii_px)[0]) > 0.9 * max(len(whole), len(tiled))
    assert scipy.spatial.distance.pdist(tiled.peaks).min() > 6


def test_a_photo_from_a_third_of_the_height_is_zoomed_to_fit(taught, finder):
    pixels = decode(taught.folder / PHOTO)
    found, zoom = finder.search(cv2.resize(pixels, None, fx=3, fy=3), 1)
    assert 0.2 < zoom < 0.45 and len(found) == pytest.approx(len(finder.find(pixels, 3 * zoom)), rel=0.25)


def test_bare_ground_has_no_berries(finder):
    found, _ = finder.search(np.full((300, 500, 3), (60, 50, 40), "u1"), 1)
    assert found.measures().shape == (0, 5)


@pytest.mark.parametrize(("clicked_width", "whole"), [(300, False), (590, True)])
def test_only_a_tile_that_is_clicked_throughout_is_widened(taught, finder, clicked_width, whole):
    pixels = decode(taught.folder / PHOTO)
    ground = np.indices(pixels.shape[:2])[1] < clicked_width
    assert widened(finder, Lesson(pixels, pixels, ground, *[np.zeros(0)] * 4)).complete.all() == whole


def test_another_season_names_it_and_needs_no_clicks(taught):
    root = taught.folder.parent
    shutil.copytree(taught.folder / "drone", root / "2025/drone")
    (root / "2025/season.toml").write_text("detector.model = 2024\ncalibration.drone_mm_per_px = 0.69")
    season = run_stages(root / "2025", root / "data", "ripeness")
    ripeness = season.table("ripeness")
    assert ripeness["berries"].tolist() == pytest.approx(
        taught.table("ripeness")["berries"].tolist(), rel=0.1
    )
    assert ripeness["berries_per_m2"].tolist() == pytest.approx(
        (ripeness["berries_per_photo"] / 0.132).tolist(), rel=0.01
    )
    assert "simulated photos" in season.current_stages()["berry_detector"].warnings[0]


def drone_photo(folder):
    folder.photo("A1/2024-08-01.jpg")
    folder.write("photos.csv", "path,kind\n2024-08-01.jpg,drone")


def test_without_clicks_or_a_detector_it_says_how_to_make_them(folder):
    drone_photo(folder)
    season = folder.run("ripeness")
    assert "click every berry" in season.current_stages()["berry_detector"].warnings[0]
    assert season.table("berries").empty and season.table("ripeness").empty


@pytest.mark.parametrize(
    ("name", "cause"),
    [("2019", "holds no berry_detector"), ("no.safetensors", "no such file"), ("cut.safetensors", "damaged")],
)
def test_a_bad_name_is_refused(taught, folder, name, cause):
    drone_photo(folder)
    folder.file("cut.safetensors").write_bytes((taught.results_dir / DETECTOR).read_bytes()[:99_999])
    folder.write("season.toml", f'detector.model = "{name}"')
    with pytest.raises(InputError, match=cause):
        folder.run("berry_detector")


def test_a_sample_of_berries_teaches_no_detector_and_still_gives_ripeness(taught, folder):
    for file in (taught.folder / "drone").rglob("DJI*"):
        Image.open(file).save(folder.file(file.relative_to(taught.folder)), quality=95)
    truth = pd.read_csv(taught.folder.parent / "truth/berries.csv").query("visible_share > 0.5")
    sample = truth.groupby("path").sample(8, random_state=0)
    sample[["path", "x_px", "y_px"]].round().to_csv(folder.file("clicks/sample.csv"), index=False)
    folder.write("photos.csv", "path,kind\n" + "".join(f"{path},drone\n" for path in set(sample["path"])))
    season = folder.run("ripeness", **{"detector.steps": 60})
    assert "detector" not in season.current_stages()["berry_detector"].facts
    assert set(season.table("ripeness")["counted"]) == {"clicked"}
