"""Edits keep what people have written, and can be taken back."""

import json

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.errors import InputError
from tlt_pipeline.review.actions import Action, perform
from tlt_pipeline.review.desk import Desk
from tlt_pipeline.review.journal import Journal
from tlt_pipeline.review.table_edit import Changes, edited
from tlt_pipeline.review.view import photo_view
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.user_files import read_rows

FIRST, SECOND = "A1/2024-08-01.jpg", "A1/2024-08-08.jpg"


class Review:
    def __init__(self, folder):
        self.folder, self.journal = folder, Journal()
        folder.photo(FIRST), folder.photo(SECOND)
        (data := DataDirectory(folder.data)).remember(folder.path)
        self.desk = Desk(data, "season", {})

    def do(self, action, photo=FIRST, **details):
        perform(self.desk, self.journal, Action(do=action, photo=photo, **details))
        return self.view(photo)

    def view(self, photo=FIRST):
        return photo_view(self.desk, self.desk.photo(photo))


@pytest.fixture
def review(folder):
    return Review(folder)


def test_a_table_keeps_its_title_separator_and_other_columns(review):
    text = 'Field notes\r\n\r\nFile; Comment\r\n2024-08-01.JPG; "wet; très"\r\nother.jpg;  as typed'
    (file := review.folder.path / "photos.csv").write_bytes(original := text.encode("cp1252"))
    review.do("photo", plot="=B 2")
    review.do("photo", SECOND, exclude=True)
    assert file.read_text("utf-8-sig").splitlines() == [
        *("Field notes", "", "File;Comment;plot;exclude", '2024-08-01.JPG;"wet; très";\'=B 2'),
        *("other.jpg;  as typed", f"{SECOND};;;yes"),
    ]
    assert review.desk.photo(FIRST).plot == "=B 2" and review.desk.photo(SECOND).status == "excluded"
    review.journal.undo(), review.journal.undo()
    assert file.read_bytes() == original


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(",;\t"), st.text('ab=+-,;"\té ', min_size=1).map(str.strip))
def test_a_cell_reads_back_as_it_was_written(tmp_path, separator, text):
    (file := tmp_path / "table.csv").write_text(f"path{separator}note\none{separator}kept\n")
    file.write_bytes(edited(file, ["path"], {"remark": "note"}, Changes({2: {"plot": text}})))
    [row] = read_rows(file, [["path"]], {"remark": "note"})
    assert (row["note"], row["plot"]) == ("kept", text)


def test_a_workbook_is_edited_unless_it_would_lose_values(review):
    workbook, file = openpyxl.Workbook(), review.folder.path / "photos.xlsx"
    for row in (["Photo", "Note"], [FIRST, "kept"]):
        workbook.active.append(row)
    workbook.save(file)
    review.do("photo", date="2024-07-30")
    assert list(openpyxl.load_workbook(file).active.values)[1] == (FIRST, "kept", "2024-07-30")
    workbook.active["B2"] = "=1+1"
    workbook.save(file)
    with pytest.raises(InputError, match="has formulas"):
        review.do("photo", exclude=True)


def test_a_click_of_another_file_is_cancelled_and_not_rewritten(review):
    shapes = [
        {"shape_type": "point", "points": [point], "label": "berry"} for point in ([10.4, 20.4], [40, 40])
    ]
    review.folder.write(
        "clicks/a.json",
        export := json.dumps({"shapes": shapes, "imagePath": FIRST, "imageWidth": 96, "imageHeight": 64}),
    )
    first, second = review.view()["marks"]
    review.do("remove", click=first["id"])
    [mark] = review.do("rot", click=second["id"])["marks"]
    assert (mark["point"], mark["rotten"]) == ((40, 40), True)
    assert [one["rotten"] for one in review.do("rot", click=mark["id"])["marks"]] == [False]
    assert (review.folder.path / "clicks/a.json").read_text() == export


def test_rot_is_moved_and_cleared_and_outlives_other_marks(review):
    review.folder.write("clicks/mine.csv", f"photo,x,y,track,rotten\n{FIRST},10,20,b1,2024-08-20")
    assert review.do("rot", SECOND, track="b1")["tracks"][0]["rotten_from"] == "2024-08-08"
    assert review.do("hidden", SECOND, track="b1")["tracks"][0]["state"] == "hidden"
    [track] = review.do("track", SECOND, track="b1", points=[(12, 22)])["tracks"]
    assert (track["state"], track["rotten_from"]) == ("clicked", "2024-08-08")
    assert review.do("rot", SECOND, track="b1")["tracks"][0]["rotten_from"] is None
    assert [track["name"] for track in review.do("track", points=[(50, 50)])["tracks"]] == ["b1", "b2"]


def test_completing_a_tile_accepts_the_proposals_that_were_not_removed(review, monkeypatch):
    berries = rows_of(
        make_table("berries", [{"x_px": x, "y_px": 20, "source": "detected"} for x in (10, 30, 80)])
    )
    square = np.array([(-4, -4), (4, -4), (4, 4), (-4, 4)])
    monkeypatch.setattr(
        review.desk.last_run,
        "outlined",
        lambda _: [(b, square + np.array([b.x_px, b.y_px])) for b in berries],
    )
    assert len(review.do("background", points=[(30, 20)])["proposals"]) == 2
    view = review.do("complete", points=[(50, 99), (-5, 0)])
    assert [(mark["meaning"], mark.get("box", mark["point"])) for mark in view["marks"]] == [
        *(("background", (30, 20)), ("complete", [0, 0, 50, 63]), ("berry", (10, 20)))
    ]
    assert [one["point"] for one in view["proposals"]] == [[80, 20]]


def test_undo_does_not_overwrite_what_was_typed_since(review):
    review.do("berry", points=[(10, 20)])
    review.journal.undo()
    file = review.folder.path / "clicks/review.csv"
    assert not file.exists()
    review.journal.redo()
    file.write_text(file.read_text() + f"{FIRST},30,30\n")
    with pytest.raises(InputError, match="changed elsewhere"):
        review.journal.undo()
    assert len(review.view()["marks"]) == 2


def test_a_read_only_season_says_so(review):
    review.folder.path.chmod(0o555)
    with pytest.raises(InputError, match="is read-only"):
        review.do("berry", points=[(10, 20)])
    review.folder.path.chmod(0o755)
    assert not (review.folder.path / "clicks").exists()
