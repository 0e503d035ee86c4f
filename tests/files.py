"""Small input files, made for the tests."""

import gzip
import io
import zipfile
from fractions import Fraction

import av
import imagecodecs
import nibabel as nib
import numpy as np
import pandas as pd
import pydicom
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import (
    CTImageStorage,
    EnhancedCTImageStorage,
    ExplicitVRLittleEndian,
    XRayAngiographicImageStorage,
    generate_uid,
)

from analysis.imaging.readers import limits
from analysis.imaging.tables.writing import boxes_table, csv_bytes

PATIENT_NAME = "Zzyzx^Quux"


def write_dicom(path, pixels, *, private=None, **fields):
    dataset = pydicom.Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID = CTImageStorage if fields.get("Modality") == "CT" else XRayAngiographicImageStorage
    dataset.set_pixel_data(pixels, fields.pop("PhotometricInterpretation", "MONOCHROME2"), 8 * pixels.itemsize)
    dataset.update({"Modality": "XA", "PatientName": PATIENT_NAME, "StudyDescription": PATIENT_NAME} | fields)
    if private:
        dataset.private_block(0x0009, "MAKER", create=True).add_new(1, "LO", private)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_film(path, film, series=1, **fields):
    """A DX image of the study 1.2.3, with the film's scale if it has one."""
    own = {"Modality": "DX", "SOPClassUID": uid.DigitalXRayImageStorageForPresentation, "PatientID": "007"}
    own |= {"StudyInstanceUID": "1.2.3", "SeriesInstanceUID": f"1.2.3.{series}", "SeriesNumber": series}
    if film.calibration:
        own |= {"PixelSpacing": [film.calibration.pixel_mm] * 2, "PixelSpacingCalibrationType": "FIDUCIAL"}
    return write_dicom(path, film.pixels, **own | fields)


def compress_dicom(source, target, syntax):
    """Save a copy of a DICOM file with several frames, as RLE or as lossless JPEG-LS."""
    dataset = pydicom.dcmread(source)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    else:
        dataset.PixelData = encapsulate([imagecodecs.jpegls_encode(frame) for frame in dataset.pixel_array])
        dataset["PixelData"].VR = "OB"
        dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(target)


def write_ct_series(folder, hu, *, positions=None, names=None, **fields):
    """Slices of `hu`, 2 mm apart unless `positions` says otherwise."""
    series = generate_uid()
    positions = [(-10, -20, 2.0 * index) for index in range(len(hu))] if positions is None else positions
    for pixels, position, name in zip(hu, positions, names or range(len(hu)), strict=True):
        own = {
            "Modality": "CT",
            "SeriesInstanceUID": series,
            "ImagePositionPatient": [round(float(value), 4) for value in position],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "PixelSpacing": [0.8, 0.5],
            "RescaleIntercept": -1024,
            "RescaleSlope": 1,
        }
        write_dicom(folder / str(name), (pixels + 1024).astype(np.uint16), **own | fields)
    return folder


def write_enhanced_ct(path, hu, affine, **fields):
    """Its frames run backwards. `affine` must keep to the patient's axes."""

    def groups(**macros):
        holder = pydicom.Dataset()
        for macro, values in macros.items():
            holder.update({macro: [item := pydicom.Dataset()]})
            item.update(values)
        return holder

    shared = groups(
        PlaneOrientationSequence={"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
        PixelMeasuresSequence={"PixelSpacing": [affine[1, 1], affine[0, 0]]},
        PixelValueTransformationSequence={"RescaleIntercept": -1024, "RescaleSlope": 1},
    )
    places = (affine @ [0, 0, index, 1] for index in reversed(range(len(hu))))
    own = [groups(PlanePositionSequence={"ImagePositionPatient": place[:3].round(4).tolist()}) for place in places]
    fields |= {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    return write_dicom(
        path, (hu[::-1] + 1024).astype(np.uint16), Modality="CT", SOPClassUID=EnhancedCTImageStorage, **fields
    )


def write_video(path, frames, rate=6, *, codec="ffv1", times_ms=None, prepare=None, **options):
    """Lossless by default. `prepare` may change the stream before the first frame."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, options=options)
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt = {"ffv1": "gray", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="gray")
            if times_ms:
                frame.pts, frame.time_base = times_ms[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_oversized_files(folder):
    """Small files whose headers pass a limit, each with words from its refusal."""
    pixels = np.zeros((4, 16, 16), np.uint8)
    yield write_dicom(folder / "frames", pixels, NumberOfFrames=limits.MAX_FRAMES + 1), "20,000 frames"
    yield write_dicom(folder / "side", pixels, Rows=60_000), "8192 a side"
    yield write_dicom(folder / "pixels", pixels, NumberOfFrames=9000, Rows=2048, Columns=2048), "pixels"
    image = nib.Nifti1Image(pixels, np.eye(4))
    image.header.set_data_shape((2000, 2000, 2000))
    (folder / "voxels").write_bytes(gzip.compress(image.header.binaryblock + bytes(999)))
    yield folder / "voxels", "voxels"
    with zipfile.ZipFile(folder / "zip", "w") as archive:
        archive.writestr("a", b"a")
        archive.infolist()[0].file_size = limits.MAX_UNPACKED_BYTES + 1
    yield folder / "zip", "unpacks to over 8 GB"
    with (folder / "file").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    yield folder / "file", "limit of 8 GB"


def write_boxes(path, boxes):
    path.write_bytes(csv_bytes(boxes_table(boxes)))
    return path


def all_boxes(trajectory):
    return [box for frame in range(len(trajectory.poses)) for box in trajectory.boxes_on(frame)]


def read_table(content):
    return pd.read_csv(io.BytesIO(content))
