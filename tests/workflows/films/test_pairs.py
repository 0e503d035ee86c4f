"""Unmarked films from their pixels to their findings."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from analysis.errors import InputError
from analysis.geometry.levels import shifted_levels
from analysis.imaging.film import Film, Radiographs
from analysis.measures.findings import Finding
from analysis.simulation.radiographs import Cassette
from analysis.workflows.films.measuring import measure_films
from analysis.workflows.films.pipeline import analyse_films
from analysis.workflows.options import FilmOptions
from analysis.workflows.tables import ANGLES, FILMS, MEASURES, SEGMENTS


def analysed(*films, boxes=(), **options):
    return analyse_films(Radiographs(films), boxes, FilmOptions(**options), with_overview=False)


def lumbar(result):
    return {one.segment: one for one in result.rows_of(SEGMENTS) if one.segment[0] == "L"}


def ranges(result):
    return np.array([(one.rotation_range_deg, one.translation_range_mm) for one in lumbar(result).values()])


@pytest.fixture(scope="module")
def result(pair):
    return analysed(*pair.films)


def test_the_slipping_level_alone_is_flagged_and_the_turn_is_right(result):
    assert [name for name, one in lumbar(result).items() if one.finding != Finding.CLEAR] == ["L4-L5"]
    assert lumbar(result)["L3-L4"].rotation_range_deg == pytest.approx(12, abs=0.5)
    assert lumbar(result)["L4-L5"].translation_range_mm == pytest.approx(7.3, abs=0.8)
    flexion, extension = result.rows_of(FILMS)
    assert (flexion.bend, extension.bend) == ("flexion", "extension")
    assert extension.pixel_mm == pytest.approx(0.45 / 1.08, rel=0.01)
    # With no neutral film, the turn cannot be split.
    assert {one.flexion_deg for one in result.rows_of(MEASURES)} == {None}


def test_the_order_the_polarity_and_a_mirrored_film_change_nothing(pair, result):
    flexion, extension = pair.films
    other = analysed(replace(extension, pixels=255 - extension.pixels[:, ::-1]), flexion)
    assert ranges(other) == pytest.approx(ranges(result), abs=0.1)
    assert [(one.bend, one.anterior) for one in other.rows_of(FILMS)] == [("extension", "right"), ("flexion", "left")]


def test_the_marks_given_back_give_the_same(pair, result):
    assert ranges(analysed(*pair.films, boxes=result.marks)) == pytest.approx(ranges(result), abs=0.1)


def test_one_posture_on_two_cassettes_is_no_movement(pair):
    again = Film(Cassette(0.9, -9, 0.8).exposed(pair.films[0].pixels))
    still = analysed(pair.films[0], again)
    assert ranges(still).max() < 0.2
    assert {one.finding for one in lumbar(still).values()} == {Finding.NOT_ASSESSABLE}


def test_names_that_differ_between_the_films_give_way_unless_a_reader_gave_both(pair, result):
    first, second = result.marked
    names = shifted_levels([box.level for box in second.boxes], -1)
    misnamed = [replace(box, level=name, level_certain=False) for box, name in zip(second.boxes, names, strict=True)]
    mended = measure_films(pair.films, [first, replace(second, boxes=misnamed)], FilmOptions(), model_version="")
    assert ranges(mended) == pytest.approx(ranges(result), abs=0.1)
    by_reader = [
        replace(film, boxes=[replace(box, source="reader", level_certain=True) for box in boxes])
        for film, boxes in ((first, first.boxes), (second, misnamed))
    ]
    with pytest.raises(InputError, match="same name on every film"):
        measure_films(pair.films, by_reader, FilmOptions(), model_version="")


def test_two_patients_films_give_no_movement(shared_data):
    films = [Film(cv2.imread(str(shared_data / "films" / "lateral" / f"lat-{name}.jpg"), 0)) for name in (12, 13)]
    mixed = analysed(*films)
    assert (mixed.rows_of(SEGMENTS), any("could not be matched" in note for note in mixed.warnings)) == ((), True)


def test_each_film_keeps_its_own_view_whatever_is_stated_and_a_blank_one_stops_no_other(pair, curved_film):
    mixed = analysed(curved_film, pair.films[0], Film(np.zeros((300, 200), np.uint8)), view="lateral")
    assert [one.view for one in mixed.rows_of(FILMS)] == ["frontal", "lateral", None]
    assert "Film 1: It is stated to be lateral, but the picture is plainly frontal" in " ".join(mixed.warnings)
    largest = max((one for one in mixed.rows_of(ANGLES) if one.plane == "coronal"), key=lambda one: one.angle_deg)
    assert (largest.frame, largest.side, largest.angle_deg) == (0, "left", pytest.approx(30, abs=3))
    with pytest.raises(InputError, match="No spine could be seen"):
        analysed(Film(np.zeros((300, 200), np.uint8)))


def test_a_marker_gives_the_side_also_mirrored_and_a_header_that_disagrees_leaves_it_unknown(curved_film):
    pixels = np.pad(curved_film.pixels, ((0, 0), (0, 90)))
    cv2.putText(pixels, "L", (pixels.shape[1] - 60, 200), (255,), cv2.FontFace("sans"), 36, 600)
    films = [Film(pixels), Film(pixels[:, ::-1]), Film(pixels, rightwards="R")]
    assert [analysed(film).rows_of(FILMS)[0].left for film in films] == ["right", "left", None]


def test_the_heart_gives_the_side_of_a_real_film(shared_data):
    pixels = cv2.imread(str(shared_data / "films" / "ap" / "ap-122.jpg"), 0)
    assert [analysed(Film(one)).marked[0].heart for one in (pixels, pixels[:, ::-1])] == ["right", "left"]


def test_side_bending_is_measured_and_not_taken_for_a_scoliosis(curved_film):
    """The film is rolled up along an arc of 20° each way, so a stretch turns by its share of 40°."""
    rows, columns = curved_film.pixels.shape
    x, y = np.meshgrid(np.arange(3 * columns, dtype=np.float32) - 1.5 * columns, np.arange(rows + 60, dtype=np.float32))
    films = []
    for radius in np.array([1, -1]) * rows / np.radians(20):
        along = rows - radius * np.arctan((rows - y) / (radius - x))
        across = columns / 2 + radius - np.sign(radius) * np.hypot(radius - x, rows - y)
        pixels = cv2.remap(curved_film.pixels, *np.float32([across, along]), cv2.INTER_CUBIC)
        films.append(Film(pixels, rightwards="L"))
    bent = analysed(*films)
    assert [one.bend for one in bent.rows_of(FILMS)] == ["bending left", "bending right"]
    centres_px = np.array([box.pose[:2] for box in analysed(curved_film).marks if box.level in ("T9", "L4")])
    turns = [one.rotation_range_deg for one in bent.rows_of(SEGMENTS)]
    names = [one.segment for one in bent.rows_of(SEGMENTS)]
    total_deg = sum(turns[names.index("T9-T10") : names.index("L4-L5")])
    assert total_deg == pytest.approx(40 * np.ptp(centres_px[:, 1]) / rows, abs=2)
    assert bent.finding == Finding.NOT_ASSESSABLE
