import gzip

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from analysis.errors import InputError
from analysis.geometry.levels import LABELS
from analysis.imaging.resampling import upright
from analysis.imaging.study import read_volume
from analysis.imaging.volume import Volume
from analysis.measures.findings import Finding
from analysis.scoliosis.models import Models
from analysis.scoliosis.outlines.flat_bodies import with_flat_bodies
from analysis.scoliosis.outlines.label_map import label_file, label_map
from analysis.scoliosis.pipeline import measure_spine
from analysis.simulation.fractures import Collapse, collapse_body
from analysis.simulation.phantom import make_phantom


@pytest.fixture(scope="module")
def models(cpu):
    return Models.load(cpu)


@pytest.fixture(scope="module")
def spine(curved_phantom, models):
    return measure_spine(curved_phantom.volume, models)


def main_curve(spine):
    return max(
        (one for one in spine.angles if (one.plane, one.method) == ("coronal", "cobb")), key=lambda one: one.angle_deg
    )


def test_it_finds_names_and_measures_a_known_spine(curved_phantom, spine):
    assert spine.levels == list(curved_phantom.levels)
    assert spine.vertebrae[0].level_certain
    assert np.linalg.norm(spine.bodies.centres_mm - curved_phantom.centres_mm, axis=1)[:-1].max() < 2
    curve = main_curve(spine)
    assert (curve.upper_level, curve.lower_level, curve.apex_level) == ("T8", "L2", "T11")
    assert (curve.side, curve.region, curve.finding, curve.at_least) == ("left", "thoracic", Finding.FLAGGED, False)
    assert curve.angle_deg == pytest.approx(30, abs=2)
    assert not any(vertebra.genant_grade for vertebra in spine.vertebrae)


def test_the_label_map_lies_on_the_scans_grid(curved_phantom, spine, monkeypatch):
    volume = curved_phantom.volume
    x, y, z = np.rint(volume.to_voxels(curved_phantom.centres_mm)).astype(int).T
    labels = label_map(volume, spine.bodies, spine.levels)
    assert labels[z, y, x].tolist() == [LABELS[level] for level in spine.levels]
    monkeypatch.setattr("analysis.scoliosis.outlines.label_map.SLAB_SLICES", 50)
    written = nib.Nifti1Image.from_bytes(gzip.decompress(label_file(volume, spine.bodies, spine.levels)))
    assert (labels != np.asarray(written.dataobj).T).sum() < 5


def test_collapsed_bodies_of_an_unseen_phantom_are_graded(curved_phantom, models, spine):
    volume = curved_phantom.volume
    for level, kind, loss in (("T9", "wedge", 0.5), ("L2", "biconcave", 0.33)):
        shape = spine.shapes[level]
        centre_mm = (shape.top.centre_mm + shape.bottom.centre_mm) / 2
        volume = collapse_body(volume, centre_mm, shape.half_axes_mm, Collapse.of_type(kind, loss))
    broken = [one for one in measure_spine(volume, models).vertebrae if one.genant_grade]
    assert [(one.level, one.genant_grade, one.genant_type) for one in broken] == [
        ("T9", 3, "wedge"),
        ("L2", 2, "biconcave"),
    ]


def test_a_body_crushed_as_flat_as_a_disc_is_found_and_counted(curved_phantom, models, spine):
    shape = spine.shapes["L1"]
    centre_mm = (shape.top.centre_mm + shape.bottom.centre_mm) / 2
    volume = collapse_body(curved_phantom.volume, centre_mm, shape.half_axes_mm, Collapse((0.7,) * 3, 0.5, 1))
    bodies = spine.bodies.only(np.array(spine.levels) != "L1")
    found = with_flat_bodies(volume, bodies, models.endplates)
    assert found.centres_mm[spine.levels.index("L1")] == pytest.approx(centre_mm, abs=2.5)
    without_bone = Volume(volume.hu.clip(max=70), volume.affine)
    assert len(with_flat_bodies(without_bone, bodies, models.endplates)) == len(bodies)


def test_real_ribs_fix_the_names_with_no_sacrum_in_view(shared_data, models):
    spine = measure_spine(read_volume(shared_data / "ct" / "unlabelled" / "hcc-015" / "ct.nii.gz"), models)
    assert (spine.levels[:5], spine.named.certain) == (["T10", "T11", "T12", "L1", "L2"], True)


def test_a_short_scan_is_not_taken_to_be_upside_down(shared_data, models):
    spine = measure_spine(read_volume(shared_data / "ct" / "labelled" / "verse006" / "ct.nii.gz"), models)
    assert list(spine.shapes)[:2] == ["L4", "L5"]


def test_the_papers_stages_work_alone(curved_phantom, models):
    spine = measure_spine(curved_phantom.volume, models, detector="cascade", outline="drlse")
    assert spine.levels == list(curved_phantom.levels)
    assert np.linalg.norm(spine.bodies.centres_mm - curved_phantom.centres_mm, axis=1)[:-1].mean() < 2
    assert main_curve(spine).angle_deg == pytest.approx(30, abs=3)


def test_mirroring_the_patient_swaps_the_side_alone(curved_phantom, models, spine):
    volume = curved_phantom.volume
    curve = main_curve(measure_spine(Volume(volume.hu, np.diag([-1, 1, 1, 1]) @ volume.affine), models))
    assert (curve.side, curve.angle_deg) == ("right", pytest.approx(main_curve(spine).angle_deg, abs=0.3))


def test_the_order_of_the_axes_changes_nothing(curved_phantom, models, spine):
    volume = curved_phantom.volume
    affine = volume.affine[:, [2, 0, 1, 3]]
    affine[:, 3] += affine[:, 0] * (len(volume.hu) - 1)
    affine[:, 0] *= -1
    reordered = measure_spine(Volume(volume.hu[::-1].transpose(1, 2, 0).copy(), affine), models)
    assert reordered.bodies.centres_mm == pytest.approx(spine.bodies.centres_mm, abs=0.1)
    assert main_curve(reordered).angle_deg == pytest.approx(main_curve(spine).angle_deg, abs=0.2)


def test_a_straight_patient_lying_askew_has_no_scoliosis(models):
    volume, askew = make_phantom(top="T7", spacing_mm=2.0, seed=12).volume, np.eye(4)
    askew[:3, :3] = Rotation.from_euler("zy", [18, 12], degrees=True).as_matrix()
    spine = measure_spine(Volume(volume.hu, askew @ volume.affine), models)
    assert np.median([one.axial_rotation_deg for one in spine.vertebrae]) == pytest.approx(18, abs=2.5)
    coronal = [one for one in spine.angles if one.plane == "coronal"]
    assert {one.finding for one in coronal if one.method == "cobb"} == {Finding.CLEAR}
    assert max(one.angle_deg for one in coronal) < 4


def test_a_curve_cut_off_by_the_scan_is_at_least_its_angle(curved_phantom, models):
    volume = curved_phantom.volume
    first = int(volume.to_voxels(curved_phantom.centres_mm[curved_phantom.levels.index("L1")])[2])
    affine = volume.affine.copy()
    affine[2, 3] += first * affine[2, 2]
    spine = measure_spine(Volume(volume.hu[first:], affine), models)
    assert main_curve(spine).at_least
    assert (spine.vertebrae[-1].whole, spine.vertebrae[-1].genant_reason) == (False, "The scan cuts this body.")


def test_scans_with_no_usable_spine_get_a_message(curved_phantom, models):
    hu, affine = curved_phantom.volume.hu, curved_phantom.volume.affine
    refused = [
        (Volume(hu[::4], affine @ np.diag([1, 1, 4, 1])), "too thick"),
        (Volume(hu + 1024, affine), "not in Hounsfield"),
        (Volume(hu.clip(max=60), affine), "no bone"),
        (Volume(hu[:, :, :45], affine), "No usable spine"),
    ]
    for volume, cause in refused:
        with pytest.raises(InputError, match=cause):
            measure_spine(volume, models)


def test_a_real_head_has_no_spine(shared_data, models):
    with pytest.raises(InputError):
        measure_spine(read_volume(shared_data / "dicom" / "ct-head-tilted"), models)


def test_a_sternum_is_no_spine(shared_data, models):
    chest = upright(read_volume(shared_data / "ct" / "unlabelled" / "r01-001" / "ct.nii.gz"), 2.0)
    with pytest.raises(InputError, match="No usable spine"):
        measure_spine(Volume(chest.hu[:, :67], chest.affine), models)


@pytest.mark.parametrize("scan", ["labelled/totalseg-s0002", "unlabelled/hcc-002", "labelled/verse005"])
def test_a_header_with_head_and_feet_reversed_is_refused(scan, models, shared_data):
    volume = read_volume(shared_data / "ct" / scan / "ct.nii.gz")
    with pytest.raises(InputError, match="upside down"):
        measure_spine(Volume(volume.hu, np.diag([1, 1, -1, 1]) @ volume.affine), models)
