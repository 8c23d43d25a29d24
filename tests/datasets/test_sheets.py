import csv
import io
import unicodedata
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reidserve.datasets.records import ImageLabels, Record
from reidserve.datasets.sheets import read_sheet, write_sheet
from reidserve.errors import BadDatasetError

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
        (b"file,time\na.png,1701011200123", "time_format"),
        pytest.param(b"file\n" + b"," * 2**20, "too long", id="endless line"),
        (b"file,metadata\na.png,[1]", "Line 2 .* metadata"),
    ],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(BadDatasetError, match=cause):
        read_sheet(content)


def test_a_time_format_settles_day_and_month_and_other_columns_are_reported():
    sheet = read_sheet(b"file,time,who\na.png,01/02/2026 12:00,Ada", "%d/%m/%Y %H:%M")
    assert sheet.rows[0].record.labels == ImageLabels(captured_at=NOON)
    assert sheet.ignored_columns == ("who",)


@given(names)
@example("=1+1")
@example("'=1+1")
@example("'t Hooft")
@example("-1")
def test_written_text_is_read_back_and_is_no_formula(name):
    name = unicodedata.normalize("NFC", name)
    labels = ImageLabels(identity=name, camera=name, captured_at=NOON, metadata={name: [name]})
    stream = io.StringIO(newline="")
    write_sheet(stream, [Record("a.png", name, labels)])
    [row] = read_sheet(stream.getvalue().encode()).rows
    assert (row.record, row.is_junk) == (Record("a.png", name, labels), False)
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
