import pytest

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.box_table import parse_boxes

CLEAN = "frame,level,x_px,y_px,width_px,height_px,angle_deg\n3,L4,100.5,200.25,60,40,-7.5\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode(),
        CLEAN.upper().encode(),
        CLEAN.replace("-", "−").encode(),
        f"Boxes of Müller\n\n{CLEAN}\n,,,,,,\n".encode("cp1252"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert parse_boxes(saved) == [Box(3, "L4", 100.5, 200.25, 60, 40, -7.5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column"),
        (CLEAN.replace("y_px", "y"), "no column y_px"),
        (CLEAN.replace("100.5", "abc"), "Line 2 .* not a number"),
        (CLEAN.replace(".", ","), "decimal commas"),
        (CLEAN.replace("60", "0"), "above zero"),
        (CLEAN + "3,L4,1,2,60,40,0\n", "another box"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_boxes(text.encode())
