import csv
import io
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reidserve.datasets.importing.options import ImportOptions
from reidserve.datasets.importing.sheets import read_sheet, write_sheet
from reidserve.datasets.records import ImageLabels, Record, tidy
from reidserve.errors import BadDatasetError
from reidserve.imaging.boxes import Box

NOON = datetime(2026, 2, 1, 12, tzinfo=UTC)
names = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1) | st.text(
    "'=+-@01 \",;a", min_size=1
)


@pytest.mark.parametrize(
    "text",
    [
        "file,identity,time\na/1.png,007,2026-02-01T12:00:00Z",
        "\ufeffFile;Identity;Time;\r\n;;\r\n\r\na\\1.png;007;2026-02-01 12:00;\r\n",
        'sep=;\n"Week" 5\n"File Name";"Person";"Captured At"\n"a/1.png";"007";2026-02-01T13+01',
        "time\tfile\tidentity\r2026-02-01 12:00\t a/1.png \t007 \r",
        '"file", "identity", "time"\n"a/1.png", "007", "2026-02-01 12:00"',
    ],
)
def test_reads_what_spreadsheets_save(text):
    [row] = read_sheet(text.encode()).rows
    assert row.record == Record("a/1.png", "1.png", ImageLabels(identity="007", captured_at=NOON))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,identity\na.png,Zoë".encode("cp1252"), "Line 2 is not UTF-8"),
        ("file,identity".encode("utf-16"), "not UTF-8"),
        (b"a.png,Ada", "headed 'file'"),
        (b"file,person,label", "all give the identity"),
        (b"title\nfile,time\na.png,01/02/2026", "Line 3 has '01/02/2026'.*time_format"),
        (b"file,identity\na.png,Doe, J", "more cells"),
        (b'file,identity\na.png,"Ada\nb.png,Ben', "quotation marks"),
        (b"file,time\na.png,46112.5", "time_format"),
        pytest.param(b"file\n" + b"," * 2**20, "too long", id="endless line"),
        (b"file,metadata\na.png,[1]", "Line 2 .* metadata"),
    ],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(BadDatasetError, match=cause):
        read_sheet(content)


def test_a_time_format_settles_day_and_month_and_other_columns_are_reported():
    sheet = read_sheet(
        b"file,time,who\na.png,01/02/2026 12:00,Ada", ImportOptions(time_format="%d/%m/%Y %H:%M")
    )
    assert sheet.rows[0].record.labels == ImageLabels(captured_at=NOON)
    assert sheet.ignored_columns == ("who",)


@given(names)
@example("=1+1")
@example("'=1+1")
@example("'t Hooft")
@example("-1")
@example("NA")
@example("7.0")
@example("0-1")
@example("person")
def test_written_text_is_read_back_and_is_no_formula(name):
    label = tidy(name) or None
    labels = ImageLabels(identity=label, camera=label, captured_at=NOON, metadata={name: [name]})
    stream = io.StringIO(newline="")
    write_sheet(stream, [Record("a.png", name, labels)])
    [row] = read_sheet(stream.getvalue().encode()).rows
    assert (row.record, row.skip) == (Record("a.png", name, labels), None)
    _, cells = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


@given(st.text("a1,;\"\n\r\0{}[]:-' "))
def test_any_body_is_read_or_refused(body):
    try:
        sheet = read_sheet(f"file,identity,time,metadata\n{body}".encode())
    except BadDatasetError:
        return
    assert all(row.line > 1 for row in sheet.rows)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"a\0.png,", "NUL"),
        (b'a.png,"{""a"": ""\\u0000""}"', "NUL"),
        (b'a.png,"{""a"": NaN}"', "finite"),
        (b"," * 20_000, "cells"),
        (b'"\n",' * 300_000, "too long"),
        ((b'a.png,"{""a"": ""' + b"," * 100_000 + b'""}"\n') * 50, "too much metadata"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_could_not_be_stored_or_held_is_refused(row, cause):
    with pytest.raises(BadDatasetError, match=cause):
        read_sheet(b"file,metadata\n" + row)


def read(text, **options):
    return read_sheet(text.encode(), ImportOptions(**options))


def identities(sheet):
    return [row.record.labels.identity for row in sheet.rows]


@pytest.mark.parametrize("time_format", [None, "%s"])
@pytest.mark.parametrize("time", ["1774965900.25", "1774965900250"])
def test_unix_times_are_read(time, time_format):
    [row] = read(f"file,time\na.png,{time}", time_format=time_format).rows
    assert row.record.labels.captured_at == datetime(2026, 3, 31, 14, 5, 0, 250_000, UTC)


@pytest.mark.parametrize("gap", ["NA", "nan", "NULL", "None", "#N/A", "?", "-", "Unknown"])
def test_a_placeholder_is_nobodys_name(gap):
    sheet = read(f"file,identity\n1,{gap}\n2,Ada\xa0Lane\n3,Ada Lane\n4,Nan\n5,Na\n6,-1.0")
    assert identities(sheet)[:5] == [None, "Ada Lane", "Ada Lane", "Nan", "Na"]
    assert "junk" in sheet.rows[5].skip
    assert repr(gap) in sheet.notes[0]


def test_whole_numbers_and_gaps_are_read_as_pandas_and_trackers_mean_them():
    sheet = read("file,identity,camera,track,time\n1,7.0,1.0,-1,NaT\n2,,1.5,4,")
    assert [row.record.labels for row in sheet.rows] == [
        ImageLabels(identity="7", camera="1.0"),
        ImageLabels(camera="1.5", track_id="4"),
    ]


@pytest.mark.parametrize("heading", ["label", "class"])
def test_a_detectors_classes_are_not_people(heading):
    sheet = read(f"file,{heading}\n1,person\n2,backpack\n3,Person")
    assert identities(sheet) == [None] * 3
    assert [bool(row.skip) for row in sheet.rows] == [False, True, False]


@pytest.mark.parametrize(
    ("headings", "cells", "asked", "box_format"),
    [
        ("x_min,y_min,x_max,y_max", "20,30,68,158", None, "xyxy"),
        ("width,height,xmin,ymin,xmax,ymax", "640,480,20,30,68,158", None, "xyxy"),
        ("bb_left,bb_top,bb_width,bb_height,x,y", "20,30,68,158,-1,-1", None, "xywh"),
        ("h,w,y,x", '158,68,"30,0",20.0', None, "xywh"),
        ("x_center,y_center,width,height", "20,30,68,158", None, "cxcywh"),
        ("x,y,w,h", "20,30,68,158", "cxcywh", "cxcywh"),
        ("bbox", '"[20, 30, 68, 158]"', "xywh", "xywh"),
    ],
)
def test_boxes_are_read_by_their_headings(headings, cells, asked, box_format):
    sheet = read(f"file,{headings}" + f"\na.png,{cells}" * 2, box_format=asked)
    assert sheet.rows[0].record.box == Box((20, 30, 68, 158), box_format)


@pytest.mark.parametrize(
    "text", ["file,x1,y1,x2,y2\na.png,1,2,30,40", "file,bbox\na.png,1 2 30 40"]
)
def test_a_box_that_may_be_cut_already_or_has_no_format_needs_the_option(text):
    with pytest.raises(BadDatasetError, match=r"box_format=xyxy.*box_format=none"):
        read(text)
    assert read(text, box_format="none").rows[0].record.box is None
    assert read(text, box_format="xyxy").rows[0].record.box == Box((1, 2, 30, 40))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_an_option(encoding):
    content = "file,identity\na.png,Zoë".encode(encoding)
    with pytest.raises(BadDatasetError, match="sheet_encoding"):
        read_sheet(content)
    for options in ({"encoding": encoding}, {"encoding": "cp850", "sheet_encoding": encoding}):
        assert identities(read_sheet(content, ImportOptions(**options))) == ["Zoë"]


@pytest.mark.parametrize("encoding", ["klingon", "base64", "idna", "utf-32"])
def test_a_wrong_encoding_is_named(encoding):
    with pytest.raises(BadDatasetError, match=encoding):
        read("file\na.png", sheet_encoding=encoding)


def saved(book):
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def test_a_workbook_is_read_as_it_is_shown():
    book = openpyxl.Workbook()
    book.active.append(["Notes come first"])
    table = book.create_sheet("labels")
    for row in (["Week 5"], [], ["File", "Person", "Track", "Time"]):
        table.append(row)
    table.append(["a.png", 7, 41, NOON.replace(tzinfo=None)])
    table.append(["b.png", "007", 41.0, "01/02/2026 12:00"])
    table["B4"].number_format = "000"
    sheet = read_sheet(saved(book), ImportOptions(time_format="%d/%m/%Y %H:%M"), is_workbook=True)
    labels = ImageLabels(identity="007", track_id="41", captured_at=NOON)
    assert [(row.line, row.record.labels) for row in sheet.rows] == [(4, labels), (5, labels)]

    book.copy_worksheet(table)
    with pytest.raises(BadDatasetError, match="all list files"):
        read_sheet(saved(book), is_workbook=True)
    with pytest.raises(BadDatasetError, match=r"no \.xlsx workbook"):
        read_sheet(saved(book)[:-40], is_workbook=True)
