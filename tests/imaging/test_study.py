import io
import shutil

import cv2
import numpy as np
import pytest

from analysis.errors import InputError
from analysis.imaging.archive import content_digest, read_archive, write_archive
from analysis.imaging.readers.nifti import nifti_bytes
from analysis.imaging.study import read_study
from tests.files import PATIENT_NAME, write_ct_series, write_dicom, write_video

FRAMES = np.random.default_rng(0).integers(0, 256, (11, 21, 33), np.uint8)
HU = np.random.default_rng(1).integers(-1000, 1500, (8, 12, 10)).astype(np.int16)


def test_dicom_video_and_numbered_pictures_give_the_same_frames(tmp_path):
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate(FRAMES, 1):
        cv2.imwrite(str(tmp_path / "frames" / f"{number}.png"), frame)
    paths = [
        tmp_path / "frames",
        write_video(tmp_path / "clip.mkv", FRAMES),
        write_dicom(tmp_path / "clip", FRAMES),
        write_dicom(tmp_path / "negative", 255 - FRAMES, PhotometricInterpretation="MONOCHROME1"),
    ]
    for path in paths:
        assert np.array_equal(list(read_study(path).frames), FRAMES)


def test_unknown_timing_and_scale_stay_unknown(tmp_path):
    cine = read_study(write_dicom(tmp_path / "clip", FRAMES, ImagerPixelSpacing=[0.3, 0.3]))
    assert (cine.times_s, cine.calibration) == (None, None)


def test_frame_times_and_magnification_come_from_the_header(tmp_path):
    geometry = {"ImagerPixelSpacing": [0.3, 0.3], "DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 800}
    cine = read_study(write_dicom(tmp_path / "clip", FRAMES[:3], FrameTimeVector=[0, 100, 50], **geometry))
    assert cine.times_s == pytest.approx([0, 0.1, 0.15])
    assert cine.calibration.pixel_mm == pytest.approx(0.2)


def test_slices_are_placed_by_position_whatever_their_names(tmp_path):
    volume = read_study(write_ct_series(tmp_path / "ct", HU, names=[5, 2, 7, 0, 3, 6, 1, 4]))
    assert np.array_equal(volume.hu, HU)
    assert volume.affine @ [2, 5, 3, 1] == pytest.approx([-9, -16, 6, 1])
    assert PATIENT_NAME not in str(volume.header)


def test_a_tilted_gantry_becomes_a_shear(tmp_path):
    volume = read_study(write_ct_series(tmp_path / "ct", HU, positions=[(0, 0.5 * n, 2 * n) for n in range(8)]))
    assert volume.affine @ [0, 0, 4, 1] == pytest.approx([0, 2, 8, 1])


def test_a_large_gap_is_refused(tmp_path):
    with pytest.raises(InputError, match="gap of 22 mm"):
        read_study(write_ct_series(tmp_path / "ct", HU, positions=[(0, 0, 2 * n + 20 * (n > 3)) for n in range(8)]))


def test_a_zip_and_a_nifti_hold_the_same_study_as_the_folder(tmp_path):
    volume = read_study(write_ct_series(tmp_path / "ct", HU))
    (tmp_path / "ct" / ".DS_Store").write_bytes(b"junk")
    (tmp_path / "ct.nii.gz").write_bytes(nifti_bytes(volume.hu, volume.affine))
    shutil.make_archive(tmp_path / "disc", "zip", tmp_path / "ct")
    assert {content_digest([read_study(tmp_path / name)]) for name in ("disc.zip", "ct.nii.gz")} == {
        content_digest([volume])
    }


def test_the_archive_loses_nothing(tmp_path):
    for study in (
        read_study(write_ct_series(tmp_path / "ct", HU)),
        read_study(write_video(tmp_path / "a.mkv", FRAMES)),
    ):
        file = io.BytesIO()
        write_archive(study, file)
        file.seek(0)
        assert content_digest([read_archive(file, type(study))]) == content_digest([study])


def test_what_is_no_study_is_named(tmp_path):
    (tmp_path / "letter.mp4").write_text("Dear colleague")
    with pytest.raises(InputError, match="No readable image"):
        read_study(tmp_path / "letter.mp4")
    with pytest.raises(InputError, match="images are MR"):
        read_study(write_dicom(tmp_path / "mr", FRAMES, Modality="MR"))
