"""Counting from landmarks that are given, one letter a body."""

from types import SimpleNamespace

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.scoliosis.naming.landmark_network import Landmark
from analysis.scoliosis.naming.names import NO_LANDMARK, ODD_GAP, OPEN_COUNT, name_levels, variant_of

# Dens, axis, neck, first rib, rib, stub, loin, sacrum and what lies below it.
LETTERS = dict(zip("danfrulsb", Landmark, strict=True))


def sightings(letters):
    return np.eye(len(Landmark))[[LETTERS[letter.lower()] for letter in letters]][:, None].repeat(2, axis=1)


def named(letters, rough=13, lowest=None, gaps=1):
    """A capital is a body that the scan cuts. The rough level is that of the first."""
    bodies = SimpleNamespace(whole=np.char.islower(list(letters)), gap_ratios=np.broadcast_to(gaps, len(letters) - 1))
    return name_levels(bodies, sightings(letters), rough + np.arange(len(letters)), lowest)


@pytest.mark.parametrize("rough", [2, 10, 18])
@pytest.mark.parametrize(
    ("letters", "ends"),
    [
        ("rrrll", ("T10", "L2")),
        ("nfrrr", ("C7", "T4")),
        ("frrr", ("T1", "T4")),
        ("annn", ("C2", "C5")),
        ("dannn", (None, "C5")),
        ("llls", ("L3", "S1")),
        ("rlllllsb", ("T12", None)),
        ("f" + 10 * "r" + "ul", ("T1", "L1")),
    ],
)
def test_a_landmark_fixes_the_count_whatever_the_rough_level(letters, ends, rough):
    naming = named(letters, rough)
    assert ((naming.levels[0], naming.levels[-1]), naming.doubt) == (ends, "")


@pytest.mark.parametrize(("letters", "doubt"), [("rrrrr", NO_LANDMARK), ("lll", NO_LANDMARK), ("rrull", OPEN_COUNT)])
def test_with_no_landmark_or_only_stub_ribs_the_names_are_in_doubt(letters, doubt):
    assert named(letters, 16).doubt == doubt


def test_six_bodies_between_the_ribs_and_the_sacrum_are_reported():
    naming = named("rrlllllls", 17)
    assert naming.levels[-3:] == ("L5", "L6", "S1") and naming.doubt == OPEN_COUNT
    assert named("f" + 11 * "r" + "lllllls", 7).levels[-2] == "L6"
    assert variant_of("L6", sightings("l")[0]) == "a sixth lumbar vertebra"


def test_a_variant_is_told_by_side():
    rib, stub, loin, sacrum = sightings("ruls")[:, 0]
    assert variant_of("T12", np.array([rib, stub])) == "a stub rib on the right"
    assert variant_of("T12", np.array([rib, rib])) is None
    assert "transitional" in variant_of("S1", np.array([loin, sacrum]))


def test_a_missed_body_makes_the_names_uncertain():
    assert named("rrrrll", gaps=[1, 2, 1, 1, 1]).doubt == ODD_GAP


@pytest.mark.parametrize(
    ("letters", "lowest", "last"),
    [("rrrrR", "T9", "T10"), ("rrull", "L3", "L3"), ("rrlL", "L2", "L2"), ("llls", "L5", "S1"), ("llls", "L6", "S1")],
)
def test_the_users_lowest_level_settles_the_names(letters, lowest, last):
    naming = named(letters, lowest=lowest)
    assert lowest in naming.levels and (naming.levels[-1], naming.doubt) == (last, "")


def test_a_lowest_level_that_the_ribs_contradict_is_said_to():
    naming = named("rrrll", lowest="L3")
    assert naming.levels[-1] == "L3" and "L2, and not L3" in naming.doubt
    with pytest.raises(InputError, match="L2, and not T8"):
        named("rrrll", lowest="T8")
