"""CT as it really comes. Each file must put the same values at the same places in the patient, or say what is wrong."""

import zipfile

import nibabel as nib
import numpy as np
import pydicom
import pytest

from analysis.errors import InputError
from analysis.geometry.patient_axes import swap_ras_and_lps
from analysis.imaging.dicom.files import open_dicom
from analysis.imaging.dicom.pixels import decoded_frames
from analysis.imaging.resampling import grid_points, sample
from analysis.imaging.study import read_study
from analysis.workflows.ct.pipeline import analyse_ct
from tests.files import write_ct_series, write_dicom, write_enhanced_ct

AFFINE = np.array([[0.5, 0, 0, -10], [0, 0.8, 0, -20], [0, 0, 2, 0], [0, 0, 0, 1]])
SHAPE, SLOPES = (12, 24, 30), np.array([20, -10, 5])
INSIDE_MM = np.random.default_rng(0).uniform([-7, -12, 4], [1, -6, 18], (50, 3))


def values_on(affine):
    """A ramp, which interpolation gives back exactly."""
    return np.rint(grid_points(affine, SHAPE) @ SLOPES).astype(np.int16)


def series_on(folder, affine, kept=slice(None), **fields):
    positions = (affine[:3, 3] + np.outer(range(SHAPE[0]), affine[:3, 2]))[kept]
    spacing = np.linalg.norm(affine[:3, :2], axis=0)
    geometry = {
        "ImageOrientationPatient": (affine[:3, :2] / spacing).T.round(6).ravel().tolist(),
        "PixelSpacing": spacing[::-1].round(6).tolist(),
    }
    return write_ct_series(folder, values_on(affine)[kept], positions=positions, **geometry | fields)


def assert_same_anatomy(path, **choice):
    volume = read_study(path, **choice)
    assert sample(volume, INSIDE_MM) == pytest.approx(INSIDE_MM @ SLOPES, abs=1)
    return volume


def changed(matrix):
    """The same grid, turned or sheared about its middle."""
    affine, middle = AFFINE.copy(), (np.array(SHAPE[::-1]) - 1) / 2
    affine[:3, :3] = matrix @ AFFINE[:3, :3]
    affine[:3, 3] += (AFFINE - affine)[:3, :3] @ middle
    return affine


@pytest.mark.parametrize(
    "matrix",
    [np.diag([-1, 1, -1]), np.diag([-1, -1, 1]), np.array([[1, 0, 0], [0, 0.96, 0], [0, -0.28, 1]])],
    ids=["feet first", "prone", "tilted gantry"],
)
def test_any_position_gives_the_same_anatomy_from_dicom_and_nifti(matrix, tmp_path):
    affine = changed(matrix)
    assert_same_anatomy(series_on(tmp_path / "dicom", affine))
    reordered = nib.Nifti1Image(values_on(affine), swap_ras_and_lps(affine[:, [2, 1, 0, 3]]))
    (tmp_path / "no extension").write_bytes(reordered.to_bytes())
    assert_same_anatomy(tmp_path / "no extension")


@pytest.mark.parametrize(
    "kept",
    [[0, 1, 2, 3, 5, 6, 7, 8, 9, 10], [0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10], [0, 1, 2, 3, 4, 5, 6, 8, 10]],
    ids=["missing", "repeated", "uneven"],
)
def test_small_gaps_are_resampled_and_repeats_dropped(kept, tmp_path):
    assert len(assert_same_anatomy(series_on(tmp_path, AFFINE, kept)).hu) == 11


def test_the_best_axial_series_is_taken_and_the_others_can_be_chosen(tmp_path):
    series_on(tmp_path / "axial", AFFINE, SeriesNumber=2)
    series_on(tmp_path / "coronal", changed(np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])), SeriesNumber=3)
    series_on(tmp_path / "scout", AFFINE, [0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    write_dicom(tmp_path / "dose report", np.zeros((8, 8), np.uint8), Modality="CT")
    volume = assert_same_anatomy(tmp_path)
    assert [note[:23] for note in volume.notes] == [
        "Took series 2 (12 slice",
        "Set aside: [2] series 3",
        "Other files skipped: 2.",
    ]
    assert assert_same_anatomy(tmp_path, series=2).header["SeriesNumber"] == "3"


def test_contrast_phases_are_split_and_tube_current_splits_nothing(tmp_path):
    for phase in (1, 2):
        series_on(
            tmp_path / str(phase),
            AFFINE,
            SeriesInstanceUID="1.2",
            AcquisitionNumber=phase,
            RescaleIntercept=-1124 + 100 * phase,
        )
    for number, path in enumerate((tmp_path / "1").iterdir()):
        (dataset := pydicom.dcmread(path)).XRayTubeCurrent = 100 + number
        dataset.save_as(path)
    assert len(assert_same_anatomy(tmp_path).origin.series) == 2
    assert np.array_equal(read_study(tmp_path, series=2).hu, values_on(AFFINE) + 100)


def test_each_slice_has_its_own_rescale_and_padding_is_air(tmp_path):
    for number, path in enumerate(series_on(tmp_path, AFFINE).iterdir(), 1):
        dataset = pydicom.dcmread(path)
        stored = dataset.pixel_array * np.uint16(2) + np.uint16(10 * number)
        stored[0, :2] = dataset.PixelPaddingValue = 60_000
        dataset["PixelPaddingValue"].VR = "US"
        dataset.update({"PixelData": stored.tobytes(), "RescaleSlope": 0.5, "RescaleIntercept": -1024 - 5 * number})
        dataset.save_as(path)
    assert (assert_same_anatomy(tmp_path).hu[:, 0, :2] == -1000).all()


def test_an_enhanced_file_is_read(tmp_path):
    assert_same_anatomy(write_enhanced_ct(tmp_path / "ct", values_on(AFFINE), AFFINE))


def test_what_cannot_show_a_curve_is_read_and_then_named(tmp_path):
    coronal = changed(np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]))
    for number, (affine, kept, cause) in enumerate(
        [(coronal, [5], "single slice"), (changed(np.diag([1, 1, 4])), slice(None), "too thick")]
    ):
        volume = read_study(series_on(tmp_path / str(number), affine, kept))
        with pytest.raises(InputError, match=cause):
            analyse_ct(volume)


def test_a_disc_is_sorted_by_content_and_no_entry_leaves_its_folder(tmp_path):
    slices = list(
        series_on(tmp_path / "ct", AFFINE, PatientName="Müller^Пётр", SpecificCharacterSet="ISO_IR 192").iterdir()
    )
    index = pydicom.dcmread(slices[0], stop_before_pixels=True)
    del index.Rows
    index.save_as(tmp_path / "DICOMDIR")
    with zipfile.ZipFile(tmp_path / "disc", "w") as disc:
        for path in slices:
            disc.writestr(f"Пациент/Übersicht/{path.name}", path.read_bytes().replace(b"ISO_IR 192", b"ISO_IR 999"))
        disc.write(tmp_path / "DICOMDIR", "DICOMDIR")
        for name, content in {
            "__MACOSX/._0": b"\0\5\x16\7",
            ".DS_Store": b"\0\0\0\1Bud1",
            "viewer.exe": b"MZ",
            f"../../../..{tmp_path}/out": b"",
        }.items():
            disc.writestr(name, content)
    assert "Other files skipped: 5." in assert_same_anatomy(tmp_path / "disc").notes
    assert not (tmp_path / "out").exists()


def test_every_shared_dicom_file_is_read_or_refused_for_a_true_reason(shared_data):
    singles = shared_data / "dicom" / "single-files"
    assert (len(read_study(singles / "0002.DCM").frames), len(read_study(singles / "eCT_Supplemental.dcm").hu)) == (
        96,
        2,
    )
    with pytest.raises(InputError, match="images are MR"):
        read_study(singles / "emri_small.dcm")
    (lossless,) = decoded_frames(open_dicom(singles / "XA1_RLE"))
    for path in (*singles.glob("XA1_*"), singles / "RG3_J2KI"):
        assert len(read_study(path).films) == 1
        (frame,) = decoded_frames(open_dicom(path))
        assert path.name == "RG3_J2KI" or np.abs(frame.astype(int) - lossless).mean() < 3
    with pytest.raises(InputError, match="No usable spine"):
        analyse_ct(read_study(shared_data / "dicom" / "ct-head-tilted"))
