"""Radiographs as hospitals and phones save them."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from analysis.errors import InputError
from analysis.imaging.burned_text import find_text
from analysis.imaging.cine import Cine
from analysis.imaging.dicom.references import dataset_of
from analysis.imaging.film import Film
from analysis.imaging.image import Calibration
from analysis.imaging.isolation import read_apart
from analysis.imaging.study import read_cine, read_study, read_together
from tests.files import write_dicom, write_film


def film(seed, shape=(200, 150), **facts):
    return Film(np.random.default_rng(seed).integers(0, 256, shape, np.uint8), **facts)


def pixels_of(study):
    return [one.pixels.tolist() for one in study.films]


def test_a_frontal_and_a_lateral_of_one_series_are_two_films_and_no_clip(tmp_path):
    frontal = film(0, calibration=Calibration(0.2, ""))
    write_film(tmp_path / "b", frontal, InstanceNumber=1, ViewPosition="PA", PatientOrientation=["R", "F"])
    write_film(tmp_path / "a", film(1), InstanceNumber=2, SeriesDescription="LWS_lat stehend Flexion")
    first, second = read_study(tmp_path).films
    assert (first.view, first.rightwards, first.calibration.pixel_mm, first.posture) == ("frontal", "R", 0.2, None)
    assert (second.view, second.posture, second.is_bent, second.calibration) == ("lateral", "standing", True, None)
    with pytest.raises(InputError, match=r"still films.*spinetrace films"):
        read_cine(tmp_path)


def test_series_of_other_sizes_are_one_study_also_zipped_beside_previews_and_raw_copies(tmp_path):
    films = [film(0), film(1, (9000, 140)), film(2, (160, 300))]
    for series, one in enumerate(films, 1):
        write_film(tmp_path / "disc" / str(9 - series), one, series, Modality="CR")
    write_film(tmp_path / "disc" / "raw", film(3), 4, PresentationIntentType="FOR PROCESSING")
    for number in range(6):
        cv2.imwrite(str(tmp_path / "disc" / f"preview{number}.jpg"), film(4).pixels)
    study = read_apart(shutil.make_archive(tmp_path / "disc", "zip", tmp_path / "disc"))
    assert pixels_of(study) == [one.pixels.tolist() for one in films]


@pytest.mark.parametrize(
    ("fields", "posture"),
    [
        ({"PatientOrientationCodeSequence": [dataset_of({"CodeMeaning": "erect"})]}, "standing"),
        ({"PatientOrientationCodeSequence": [dataset_of({"CodeMeaning": "semi-erect"})]}, None),
        ({"SeriesDescription": "L-spine AP supine"}, "lying"),
        ({"SeriesDescription": "erect, seated"}, "sitting"),
        ({"SeriesDescription": "non-weight-bearing"}, None),
        ({"SeriesDescription": "standing and supine"}, None),
        ({"StudyDescription": "Spine standing"}, None),
    ],
)
def test_the_posture_is_read_only_where_the_header_is_plain(tmp_path, fields, posture):
    assert read_study(write_film(tmp_path / "film", film(0), **fields)).films[0].posture == posture


def test_pictures_keep_the_order_in_which_they_are_given(tmp_path):
    cv2.imwrite(str(tmp_path / "b.png"), film(0).pixels)
    cv2.imwrite(str(tmp_path / "a.tif"), film(1, (300, 170)).pixels.astype(np.uint16) * 200)
    study = read_together([tmp_path / "b.png", tmp_path / "a.tif"])
    assert pixels_of(study) == [film(0).pixels.tolist(), (film(1, (300, 170)).pixels.astype(int) * 200).tolist()]


def test_a_photograph_is_turned_as_its_camera_says_and_its_preview_is_no_film(tmp_path):
    upright = cv2.GaussianBlur(film(0).pixels, (0, 0), 4)
    sideways = Image.fromarray(np.rot90(upright)).convert("RGB")
    exif = Image.Exif()
    exif[274] = 6
    sideways.save(tmp_path / "photo.jpg", "MPO", save_all=True, append_images=[sideways], exif=exif, quality=95)
    (read,) = read_study(tmp_path / "photo.jpg").films
    assert np.abs(read.pixels.astype(int) - upright).max() < 4


def test_a_few_pictures_are_films_unless_a_clip_is_asked_for_and_many_are_a_clip(tmp_path):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), film(number).pixels)
    assert (len(read_study(tmp_path).films), len(read_cine(tmp_path).frames)) == (3, 3)
    for number in range(3, 6):
        cv2.imwrite(str(tmp_path / f"{number}.png"), film(number).pixels)
    assert (type(read_study(tmp_path)), len(read_study(tmp_path, stills="films").films)) == (Cine, 6)


def test_films_beside_a_clip_are_taken_only_when_they_are_asked_for(tmp_path):
    write_dicom(tmp_path / "clip", np.array([film(seed).pixels for seed in range(3)]), PatientID="007")
    write_film(tmp_path / "film", film(5))
    assert (type(read_study(tmp_path)), len(read_study(tmp_path, stills="films").films)) == (Cine, 1)


def test_what_cannot_be_one_visits_films_is_refused_by_name(tmp_path):
    paths = [write_film(tmp_path / name, film(0), PatientID=name) for name in "AB"]
    with pytest.raises(InputError, match="more than one patient"):
        read_together(paths)
    with pytest.raises(InputError, match="at most 12 films"):
        read_together(paths[:1] * 13)
    with pytest.raises(InputError, match="20,000 a side"):
        read_study(write_film(tmp_path / "huge", film(0), Rows=30_000))
    cut = tmp_path / "cut.png"
    cut.write_bytes(cv2.imencode(".png", film(0).pixels)[1].tobytes()[:9000])
    with pytest.raises(InputError, match="Picture 1 is damaged"):
        read_study(cut)


@pytest.mark.parametrize("number", [13, 19, 27, 37, 47, 69, 113, 157, 173])
def test_ribs_and_pedicles_are_not_taken_for_print_but_a_name_beside_them_is(shared_data, number):
    (picture,) = read_study(shared_data / "films" / "ap" / f"ap-{number:03}.jpg").films[0].pages
    rows, columns = picture.shape
    named = np.pad(picture, ((40, 0), (0, 0)))
    cv2.putText(named, "ZZYZX, QUUX", (10, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (200,))
    covered = np.zeros(named.shape, bool)
    for x, y, width, height in find_text([named]):
        covered[y : y + height, x : x + width] = True
    assert covered[:40][named[:40] > 100].all()
    assert not covered[40 + rows // 8 : -rows // 8, 2 * columns // 5 : 3 * columns // 5].any()
