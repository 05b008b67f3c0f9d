"""`tlt review` in a browser, and its edits in the report."""

import urllib.error
import urllib.request

import pandas as pd
import pytest
from browser import opened
from commands import QUICK, eventually, free_port, running, tlt_command
from photo_files import DARK_RED, GREEN, RED, Folder, canopy, lay_berry

SIZE, BERRY, OTHER = (640, 480), (300, 220), (480, 330)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, port = Folder(root := tmp_path_factory.mktemp("review")), free_port()
    for day, albedo in enumerate((GREEN, GREEN, RED, RED), 1):
        scene = lay_berry(lay_berry(canopy(0, SIZE), BERRY, albedo=albedo), OTHER, albedo=DARK_RED)
        folder.photo(f"A1/2024-08-0{day}.jpg", scene=scene, light=0.8 + day / 100)
    folder.write("season.toml", QUICK + "patches.long_side_px = 300")
    folder.write("plots.csv", "plot,variety\nA1,<b>=1+1")
    with running(
        tlt_command("review", folder.path, "--port", port, "--no-browser", data=folder.data), root / "log"
    ):
        eventually(lambda: "Reviewing 4 photos" in (root / "log").read_text())
        yield folder, f"http://127.0.0.1:{port}/"


def click(page, point):
    """The whole photo is in view."""
    box = page.locator("#map").bounding_box()
    scale = min(box["width"] / SIZE[0], box["height"] / SIZE[1])
    x, y = (
        box[start] + box[side] / 2 + scale * (value - size / 2)
        for start, side, value, size in zip("xy", ("width", "height"), point, SIZE, strict=True)
    )
    page.mouse.click(x, y)


def says(page, selector, text):
    page.locator(selector, has_text=text).wait_for(state="attached")


def test_clicks_corrections_and_exclusions_reach_the_report(served):
    folder, address = served
    with opened(address) as page:
        page.wait_for_selector("body[data-prepared]")
        click(page, BERRY)
        page.wait_for_selector("body[data-masks='1']")
        page.keyboard.press("f")
        says(page, "#status", "Up to date")
        for key in ("ArrowRight", "ArrowRight"):
            page.keyboard.press(key)
        says(page, "#about", "08-03")
        says(page, "#tracks", "b1: followed")
        click(page, OTHER)
        says(page, "#tracks", "b1: clicked")
        page.keyboard.press("h")
        says(page, "#tracks", "b1: hidden")
        for key in ("z", "ArrowRight", "x"):
            page.keyboard.press(key)
        says(page, "#about", "is not used: excluded")
        page.click("#make")
        says(page, "#status", "Up to date")

    results = folder.data / "results/season"
    berries = pd.read_csv(results / "tables/berries.csv").set_index("date")
    assert berries.loc["2024-08-01", ["x_px", "y_px"]].tolist() == pytest.approx(BERRY, abs=3)
    assert berries.loc["2024-08-03", ["x_px", "y_px"]].tolist() == pytest.approx(OTHER, abs=3)
    assert (
        folder.path / "photos.csv"
    ).read_text() == "path,plot,date,kind,exclude\nA1/2024-08-04.jpg,,,,yes\n"
    with opened((results / "report.html").as_uri()) as page:
        assert "100% red on 3 Aug" in page.inner_text(".bog") and "<b>=1+1" in page.inner_text(".bog")
        assert "1 excluded" in page.inner_text("main")


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("api/undo", b"", {"Origin": "http://example.org"}),
        ("api/edit", b'{"do": "photo", "photo": "A1/2024-08-01.jpg", "exclude": true}', {"Origin": "null"}),
        ("api/tile?photo=A1/2024-08-01.jpg&z=0&x=0&y=0", None, {"Sec-Fetch-Site": "cross-site"}),
        ("api/season", None, {"Host": "example.org"}),
        ("api/tile?photo=../log&z=0&x=0&y=0", None, {}),
        ("%2e%2e/server.py", None, {}),
    ],
)
def test_other_sites_and_other_files_are_refused(served, path, body, headers):
    folder, address = served
    before = {file: file.read_bytes() for file in folder.path.rglob("*.csv")}
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(address + path, body, headers)
        )
    refusal.value.close()
    assert refusal.value.code in (400, 403, 404)
    assert before == {file: file.read_bytes() for file in folder.path.rglob("*.csv")}
