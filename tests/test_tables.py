import csv
import io
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from photo_files import Folder

from tlt_pipeline import user_files
from tlt_pipeline.errors import InputError
from tlt_pipeline.user_files import Row, decimal_mark, find_table, read_rows

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
cells = (
    st.text("abcXYZ019é ,;|\"'-", min_size=1, max_size=10)
    .map(str.strip)
    .filter(lambda cell: cell and not cell.startswith("'-"))
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "plots.csv"


def read(file, content):
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_rows(file, [["plot"]], {"genotype": "variety"})
    return [(row["plot"], row["variety"]) for row in rows]


def write_workbook(file, *sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(file)


@quick
@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["Trial of 2024"], []]]),
)
def test_what_a_spreadsheet_saves_is_read_back(file, rows, separator, newline, encoding, title):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(
        [*title, ["Plot", "Genotype"], *rows]
    )
    assert read(file, text.getvalue().encode(encoding)) == rows


@quick
@given(st.text('plot,;"\n\0 a1', max_size=40))
def test_any_text_gives_rows_or_an_error_that_names_the_file(file, text):
    try:
        assert all(plot in text.replace('""', '"') or '"' in text for plot, _ in read(file, f"plot\n{text}"))
    except InputError as error:
        assert str(file) in str(error)


def test_utf_8_is_never_taken_for_another_encoding(file):
    rows = "".join(f"misc/IMG_{number}.jpg,plot\n" for number in range(3))
    assert read(file, f"plot,variety\nA5,蚕颗拎悸\n{rows}")[0] == ("A5", "蚕颗拎悸")


def test_whole_numbers_from_a_data_frame(file):
    assert read(file, "plot,variety\n101.0,1.0\n102.0,1.1\n") == [("101", "1.0"), ("102", "1.1")]


def test_excels_plain_csv(file):
    assert read(file, "sep=;\r\nplot;variety;\r\nA5;Crème;\r\n;;\r\n".encode("cp1252")) == [("A5", "Crème")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A5,Haines\n", "no header row"),
        ("plot,variety\nA5,Haines,early\n", "row 2: it has more cells"),
        ('plot,variety\nA5,"Haines\nA6,Stevens\n', "row 2: a quotation mark is never closed"),
        ("plot,variety,Variety\nA5,a,b\n", "two columns are named 'variety'"),
    ],
)
def test_a_broken_table_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read(file, text)


def test_limits(file, monkeypatch):
    monkeypatch.setattr(user_files, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="more rows than the limit of 2"):
        read(file, "plot\n1\n2\n3\n")
    with file.open("wb") as stream:
        stream.truncate((user_files.MAX_FILE_MB + 1) * 2**20)
    with pytest.raises(InputError, match="larger than the limit"):
        read_rows(file, [["plot"]], {})


def test_numbers(file):
    assert [Row(file, 2, {"x": text}).number("x") for text in ("12", "12,5", "1e3")] == [12, 12.5, 1000]
    for text in ("1\xa0204,5", "1.204,5", "1,204.5"):
        assert Row(file, 2, {"x": text}).number("x") == 1204.5


@pytest.mark.parametrize(("text", "decimal", "other"), [("1.204", "880.5", "880,5"), ("1,204", "0,5", "0.5")])
def test_the_other_numbers_tell_thousands_from_decimals(file, text, decimal, other):
    def read(beside):
        row = Row(file, 2, {"x": text, "y": beside})
        return row.number("x", decimal_mark([row], "x", "y"))

    assert (read(decimal), read(other)) == (1.204, 1204)
    with pytest.raises(InputError, match="thousands or decimals"):
        read("880")


def test_workbooks_with_numbers_dates_and_a_cover_sheet(tmp_path):
    folder = Folder(tmp_path)
    folder.photo("2024-06-04/101.jpg")
    folder.photo("102/IMG_1.jpg")
    rows = [["Plot ID", "Cultivar", "Rep"], [101, "Haines", 1], [102, "haines ", 2]]
    write_workbook(folder.file("Plots.xlsx"), [["Notes"]], rows)
    write_workbook(folder.file("photos.xlsx"), [["path", "date"], ["102/IMG_1.jpg", datetime(2024, 6, 5)]])
    survey = folder.survey()
    assert survey.plots[["plot", "variety", "rep"]].to_numpy().tolist() == [
        ["101", "Haines", "1"],
        ["102", "Haines", "2"],
    ]
    assert survey.photos[0].day == date(2024, 6, 5)


def test_two_copies_of_a_table_are_refused(tmp_path):
    for name in ("plots.csv", "plots.xlsx"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="Keep one"):
        find_table(tmp_path, "plots")


def test_the_apostrophe_that_guards_a_formula_is_not_part_of_the_text(file):
    assert read(file, "plot,variety\n'-1,'Stevens'") == [("-1", "'Stevens'")]
