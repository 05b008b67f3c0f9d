"""The `tlt` command and Dagster, on a small simulated season and on real ones."""

import json
import re
import shutil
from html.parser import HTMLParser

import dagster as dg
import pandas as pd
import pytest
from browser import opened
from commands import tlt

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs import defs
from tlt_pipeline.defs.instance import open_instance
from tlt_pipeline.defs.jobs import JOB_NAME
from tlt_pipeline.demo import keep_one_click_per_track
from tlt_pipeline.graph import UPSTREAM
from tlt_pipeline.simulate import Design, render_season

DESIGN = Design(
    3,
    varieties=2,
    treatments=1,
    sessions=5,
    photo_px=(896, 672),
    bogs=1,
    flights=2,
    clicks_per_drone_photo=10,
    tracked_plots=2,
)
HOSTILE = "=1+1 <b>$x^$"


def listing(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("end-to-end")
    season = root / "simulated"
    render_season(DESIGN, season, root / "truth")
    (season / "season.toml").write_text(
        'simulated = true\nfeatures.backbone = "dinov2-small"\ndetector.steps = 60'
    )
    (season / "plots.csv").write_text((season / "plots.csv").read_text().replace("Sim-B", HOSTILE))
    (season / "2024-06-04/P009.jpg").write_bytes((season / "2024-06-04/P001.jpg").read_bytes()[:9000])
    keep_one_click_per_track(season / "clicks/berries.csv")
    return root


@pytest.fixture(scope="module")
def first_run(root):
    before = listing(root / "simulated")
    done = tlt("run", root / "simulated", data=root / "data")
    assert done.returncode == 0, done.stderr
    assert listing(root / "simulated") == before
    return done


@pytest.fixture
def results(root, first_run):
    return root / "data/results/simulated"


def table(results, name):
    return pd.read_csv(results / "tables" / f"{name}.csv")


def test_a_run_ends_with_findings_and_the_reports_path(first_run, results):
    assert first_run.stdout.splitlines()[-1] == f"Report: {results / 'report.html'}"
    assert (
        "simulated photos" in first_run.stdout
        and "% red" in first_run.stdout
        and "Growth" in first_run.stdout
    )


def test_no_library_prints_after_the_last_stage(first_run):
    assert first_run.stderr.splitlines()[-1].startswith("report ")


def test_a_corrupt_photo_is_a_rejected_row(results):
    photos = table(results, "photos")
    assert list(photos.loc[photos["status"] != "ok", "path"]) == ["2024-06-04/P009.jpg"]


def test_both_branches_find_what_was_simulated(results):
    metrics = table(results, "metrics").query("metric == 'mae_days' and scale == 'patch'").set_index("split")
    assert metrics.loc["plot", "value"] < metrics.loc["plot", "baseline"] / 2
    tracks = table(results, "tracks").query("scale == 'patch'").groupby("plot")["map_x"]
    assert (tracks.last() > tracks.first()).all()
    assert set(table(results, "forecasts").query("scale == 'patch'")["days_ahead"]) == set(range(1, 15))
    assert set(table(results, "berries")["source"]) == {"click", "tracked", "detected"}
    red = table(results, "ripeness").groupby("plot")["red_share"]
    assert red.first().max() < 0.2 and red.last().min() > 0.6


def test_the_report_needs_no_network_and_keeps_names_as_text(results):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(dict(attributes))
    parser.feed(html := (results / "report.html").read_text())
    addresses = [tag[name] for tag in tags for name in ("src", "href") if name in tag]
    assert len(addresses) > 30 and all(address.startswith(("data:", "#")) for address in addresses)
    assert "This season is simulated" in html and 'id="time-lapses"' in html
    assert "=1+1 &lt;b&gt;" in html and HOSTILE not in html
    assert f"'{HOSTILE}" in set(table(results, "plots")["variety"])


@pytest.mark.parametrize("width", [1200, 380])
def test_the_report_answers_first_and_can_be_explored(results, width):
    with opened((results / "report.html").as_uri(), (width, 800)) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert (
            page.locator(".bog").bounding_box()["y"] < 400 < page.locator(".maps").first.bounding_box()["y"]
        )
        names = page.locator("#varieties tbody td:first-child")
        page.click("#varieties th >> text=Variety")
        ascending = names.all_inner_texts()
        page.click("#varieties th >> text=Variety")
        assert names.all_inner_texts() == ascending[::-1] and HOSTILE in ascending
        before = page.inner_text(".plots")
        page.select_option(".field select", label="Latest red share")
        assert before != page.inner_text(".plots") and "%" in page.inner_text(".plots")
        dot = page.locator("circle.dot").last
        dot.scroll_into_view_if_needed()
        page.wait_for_timeout(200)
        dot.hover(force=True)
        assert page.is_visible("#tip") and "2024" in page.inner_text("#tip")


def test_seasons_are_set_side_by_side(root, results, tmp_path):
    for name in ("2024", "<i>2025"):
        shutil.copytree(results, tmp_path / "results" / name)
    done = tlt("compare", data=tmp_path)
    assert done.returncode == 0, done.stderr
    with opened((tmp_path / "results/seasons.html").as_uri()) as page:
        text = page.inner_text("main")
    assert "Half red" in text and "<i>2025" in text and f" {HOSTILE}" in text.replace("\n", " ")


def test_a_second_run_computes_nothing_and_loads_no_model(root, results, monkeypatch):
    before = {file: file.read_bytes() for file in results.rglob("*") if file.suffix in (".csv", ".html")}
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = tlt("run", "simulated", data=root / "data")
    stages = json.loads((results / "run.json").read_text())["stages"]
    assert list(stages) == list(UPSTREAM)
    assert all(stage["computed"] == 0 and stage["reused"] > 0 for stage in stages.values())
    assert all(file.read_bytes() == content for file, content in before.items())
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.M))
    assert "dagster" in imported and not imported & {"torch", "matplotlib", "sklearn"}


def test_the_papers_tables_come_from_cached_features_and_leave_the_report(root, results):
    done = tlt("tables", "simulated", data=root / "data")
    assert done.returncode == 0 and "features" not in done.stderr, done.stderr
    rows = pd.read_csv(results / "paper_tables.csv")
    assert set(rows["table"]) == set(range(2, 8)) and set(rows.dropna(subset="reason")["table"]) == {4, 6, 7}
    assert "79.4%" in (results / "paper_tables.html").read_text() and (results / "report.html").exists()


def test_dagster_shows_the_run_and_materializes_the_same_assets(root, first_run):
    with open_instance(DataDirectory(root / "data")) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("report")) == {"simulated"}
        result = defs.resolve_job_def(JOB_NAME).execute_in_process(
            instance=instance,
            partition_key="simulated",
            asset_selection=[dg.AssetKey("photos"), dg.AssetKey("calibration")],
            run_config={"resources": {"run": {"config": {"data": str(root / "data")}}}},
        )
    checks = {check.check_name: check.passed for check in result.get_asset_check_evaluations()}
    assert checks == {"none_rejected": False, "cards_fit": True, "all_calibrated": True}


def test_the_definitions_hold_every_stage():
    dg.Definitions.validate_loadable(defs)
    assert {spec.key.to_user_string() for spec in defs.resolve_all_asset_specs()} == set(UPSTREAM)


@pytest.mark.parametrize("name", ["empty", "missing"])
def test_no_photos_is_one_line_and_status_2(tmp_path, name):
    (tmp_path / "empty").mkdir()
    done = tlt("run", tmp_path / name, data=tmp_path / "data")
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert str(tmp_path / name) in line


def test_a_bad_click_file_is_one_line_and_status_2(folder):
    folder.photo("A1/2024-06-04.jpg")
    folder.write("clicks/a.csv", "photo,x,y\n2024-06-04.jpg,left,5")
    done = tlt("run", folder.path, "--until", "berries", data=folder.data)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "a.csv, row 2" in done.stderr.splitlines()[-1]


def test_one_photo_gets_a_report_that_says_what_is_missing(folder):
    folder.photo("A1/2024-06-04.jpg")
    season = folder.run("report", features={"backbone": "dinov2-small"})
    html = season.store.read(season.current_stages()["report"].facts["keys"]["report"])["html"].decode()
    assert html.index("colours are uncalibrated") < html.index('class="findings"')
    assert "No berries are clicked" in html and "There are no growth trajectories" in html


def test_real_brassica_is_dated_within_eight_days_on_a_held_out_plant(real, tmp_path):
    done = tlt("run", real / "seasons/brassica", "--set", "features.backbone=dinov2-small", data=tmp_path)
    assert done.returncode == 0, done.stderr
    [error] = table(tmp_path / "results/brassica", "metrics").query(
        "metric == 'mae_days' and split == 'plot'"
    )["value"]
    assert error < 8
