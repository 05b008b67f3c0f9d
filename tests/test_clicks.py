import json
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_files import Folder, foliage
from PIL import Image, ImageOps

from tlt_pipeline.clicks.crop_folders import read_crop_folders
from tlt_pipeline.clicks.json_exports import read_json_export
from tlt_pipeline.clicks.reading import read_clicks
from tlt_pipeline.clicks.tables import read_click_table
from tlt_pipeline.errors import InputError

FIRST, SECOND = "A1/visit 2024-06-04.jpg", "A1/visit 2024-06-11.jpg"


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    for name in (FIRST, SECOND):
        folder.photo(name, scene=foliage(name, (200, 100)))
    return folder


def labelme(path, size=(200, 100), point=(50, 25), **shape):
    shapes = [{"shape_type": "point", "points": [point], "label": "berry", "group_id": None} | shape]
    shapes.append({"shape_type": "rectangle", "points": [[0, 0], [9, 9]], "label": "berry"})
    return json.dumps({"shapes": shapes, "imagePath": path, "imageWidth": size[0], "imageHeight": size[1]})


def label_studio(address):
    def annotation(x, cancelled):
        value = {"x": x, "y": 25, "keypointlabels": ["Berry"]}
        result = {"type": "keypointlabels", "original_width": 200, "original_height": 100, "value": value}
        return {"result": [result], "was_cancelled": cancelled}

    return json.dumps(
        [{"id": 1, "data": {"image": address}, "annotations": [annotation(25, False), annotation(9, True)]}]
    )


def clicks_of(folder, name, text):
    folder.write(name, text)
    return read_clicks(folder.run("photos"))


EXPORTS = {
    "clicks/a.csv": f"photo,x,y\n{FIRST},50,25",
    "Clicks/b.CSV": "My clicks\n\nImage;X;Y\nVISIT 2024-06-04.JPG;50,0;25\n;;\n",
    "clicks.csv": "photo\tx\ty\nC:\\field\\A1\\visit 2024-06-04.jpg\t50\t25",
    "clicks/cvat.xml": f"""<annotations><image id="0" name="upload/{FIRST}" width="200" height="100">
        <points label="berry" points="50.0,25.0"/><box label="berry"/></image></annotations>""",
    "clicks/upload.json": label_studio("/data/upload/3/8f3a9c21-visit_2024-06-04.jpg"),
    "clicks/local.json": label_studio("/data/local-files/?d=season/A1/visit%202024-06-04.jpg"),
    "clicks/labelme.json": labelme("..\\A1\\visit 2024-06-04.jpg"),
    "A1/visit 2024-06-04.json": labelme("visit 2024-06-04.jpg"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_format_gives_the_same_click(folder, name):
    found = clicks_of(folder, name, EXPORTS[name])
    assert [(c.photo, c.point, c.track, c.meaning) for c in found.clicks] == [
        (FIRST, (50, 25), None, "berry")
    ]
    assert not found.unused and not found.warnings


def test_many_points_in_one_cvat_shape_are_many_berries(folder):
    found = clicks_of(folder, "clicks/a.xml", EXPORTS["clicks/cvat.xml"].replace("50.0,25.0", "1,2;3,4"))
    assert [click.point for click in found.clicks] == [(1, 2), (3, 4)]


VIDEO = """<annotations><meta><task><size>2</size></task></meta>
    <track id="0" label="berry"><points frame="0" outside="1" keyframe="1" points="1,1"/>
    <points frame="1" outside="0" keyframe="1" points="50,25">
    <attribute name="rotten">true</attribute></points></track>
    <track id="1" label="berry"><points frame="1" outside="0" keyframe="0" points="9,9"/></track>
    </annotations>"""


def test_cvat_video_frames_are_the_plots_photos(folder):
    [click] = clicks_of(folder, "clicks/video.xml", VIDEO).clicks
    assert (click.photo, click.point, click.track, click.rotten) == (SECOND, (50, 25), "0", True)


def test_cvat_video_must_name_its_plot_among_several(folder):
    folder.photo("A2/2024-06-04.jpg")
    with pytest.raises(InputError, match=r"video\.xml does not say which plot"):
        clicks_of(folder, "clicks/video.xml", VIDEO)
    (folder.path / "clicks/video.xml").unlink()
    assert clicks_of(folder, "clicks/a1.xml", VIDEO).clicks[0].photo == SECOND


def test_a_click_in_no_photo_is_named_by_file_and_row(folder):
    found = clicks_of(folder, "clicks/a.csv", f"photo,x,y\n{FIRST},5,5\n\n{FIRST},250,5\nA9.jpg,5,5")
    assert len(found.clicks) == 1
    assert [(row["file"], row["place"]) for row in found.unused] == [
        ("clicks/a.csv", f"row {n}") for n in (4, 5)
    ]
    assert "outside" in found.unused[0]["reason"] and "no photo 'A9.jpg'" in found.unused[1]["reason"]


def test_clicks_made_at_another_size(folder):
    scaled = clicks_of(folder, "clicks/a.json", labelme(FIRST, (100, 50), (25, 12.5)))
    assert scaled.clicks[0].point == (50, 25) and "100 × 50" in scaled.warnings[0]
    cropped = clicks_of(folder, "clicks/a.json", labelme(FIRST, (100, 100)))
    assert not cropped.clicks and "100 × 100 px, but it is 200 × 100" in cropped.unused[0]["reason"]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_clicks_from_a_tool_that_ignored_the_exif_rotation(folder, orientation):
    scene = foliage(size=(200, 100))
    scene[23:28, 48:53] = 1
    file = folder.photo("A1/2024-06-18.jpg", scene=scene, orientation=orientation)
    [click] = clicks_of(folder, "clicks/a.json", labelme("A1/2024-06-18.jpg")).clicks
    with Image.open(file) as image:
        spot = np.argwhere(np.asarray(ImageOps.exif_transpose(image))[..., 2] > 180).mean(axis=0)[::-1]
    assert np.allclose(click.point, spot, atol=1.1)


def test_labels_and_rot(folder):
    rows = [
        "1,1,b1,Background,",
        "1,1,B1,,yes",
        ",,b1,hidden,",
        "1,1,b1,,11 June 2024",
        "1,1,b1,not rotten,no",
    ]
    clicks = clicks_of(
        folder,
        "clicks/a.csv",
        "\n".join(["photo,x,y,track,label,rotten", *(f"{FIRST},{row}" for row in rows)]),
    ).clicks
    assert [click.meaning for click in clicks] == ["background", "berry", "hidden", "berry", "berry"]
    assert [click.rotten for click in clicks] == [False, True, False, False, False]
    assert clicks[3].rotten_from == date(2024, 6, 11)
    assert {click.track for click in clicks} == {"b1"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", f"photo,x,y\n{FIRST},left,5", "row 2: x is 'left'"),
        ("a.csv", f"photo,x,y\n{FIRST},,", "row 2: x and y are blank"),
        ("a.csv", f"photo,x,y,track,rotten\n{FIRST},1,1,b,04-06-2024", "row 2: '04-06-2024' could be"),
        ("a.csv", "photo,column\na,1", "no header row"),
        ("a.xml", "<annotations><image", "CVAT"),
        ("a.json", '[{"image": "a.jpg"}]', "Label Studio"),
        ("a.zip", "PK", "Unpack it"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(folder, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        clicks_of(folder, f"clicks/{name}", text)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("clicks")


KEYS = st.sampled_from(
    ["shapes", "annotations", "result", "type", "value", "data", "imageWidth", "imageHeight", "points"]
)
LEAVES = st.none() | st.floats() | st.integers() | st.sampled_from(["point", "keypointlabels"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)))
def test_any_json_gives_clicks_or_names_the_file(scratch, content):
    (scratch / "a.json").write_text(json.dumps(content))
    try:
        assert all(len(click.point) == 2 for click in read_json_export(scratch / "a.json", "a.json"))
    except InputError as error:
        assert "a.json" in str(error)


@given(
    st.lists(st.tuples(st.integers(0, 900_000), st.integers(0, 900_000)), max_size=5),
    st.sampled_from([",.", ";,", "\t."]),
)
def test_a_table_gives_back_its_points(scratch, hundredths, marks):
    points = [(x / 100, y / 100) for x, y in hundredths]
    rows = [
        ["photo", "x", "y"],
        *(["a.jpg", *(str(v).replace(".", marks[1]) for v in point)] for point in points),
    ]
    (scratch / "a.csv").write_text("\n".join(map(marks[0].join, rows)))
    assert [click.point for click in read_click_table(scratch / "a.csv", "a.csv", None)] == points


def test_tlc_crops_are_dated_by_their_plots_sessions(folder):
    for day in ("06-04", "06-11"):
        folder.photo(f"CNJ05-73-39/trt_2024-{day}.jpg")
    for crop in ("1/0", "1/1", "2/1"):
        folder.photo(f"berries/CNJ_5_73_39_TRT/{crop}.png")
    folder.write("berries/rot.txt", "CNJ_5_73_39_CTRL: 1\nCNJ_5_73_39_TRT: 2, 5\n")
    season = folder.run("photos")
    assert len(season.table("photos")) == 4
    crops = read_crop_folders(season)
    assert [(c.track, c.date.day, c.rotten) for c in crops] == [
        ("1", 4, False),
        ("1", 11, False),
        ("2", 11, True),
    ]
    assert {crop.plot for crop in crops} == {"CNJ05-73-39_treated"}
    folder.photo("berries/CNJ_5_73_39_TRT/2/2.png")
    with pytest.raises(InputError, match=r"2/2\.png cannot be dated"):
        read_crop_folders(season)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", f"photo,x,y,width,height,label\n{FIRST},20,10,500,40,Complete"),
        ("a.json", labelme(FIRST, shape_type="rectangle", points=[[200, 10], [20, 50]], label="complete")),
        (
            "a.xml",
            f'<annotations><image name="{FIRST}" width="400" height="200">'
            '<box label="complete" xtl="40" ytl="20" xbr="400" ybr="100"/></image></annotations>',
        ),
        (
            "a.json",
            label_studio(FIRST)
            .replace("keypointlabels", "rectanglelabels")
            .replace('"x": 25, "y": 25', '"x": 10, "y": 10, "width": 90, "height": 40')
            .replace("Berry", "Complete"),
        ),
    ],
)
def test_a_complete_area_is_read_from_each_format(folder, name, text):
    folder.write(f"clicks/{name}", text)
    [area] = read_clicks(folder.run("photos")).clicks
    assert (area.meaning, area.point, area.far_corner) == ("complete", (20, 10), (199, 50))


def test_a_complete_area_needs_its_size(folder):
    with pytest.raises(InputError, match="row 2: a complete area"):
        clicks_of(folder, "clicks/a.csv", f"photo,x,y,label\n{FIRST},20,10,complete")
