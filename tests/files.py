"""Small input files, made for the tests."""

import av
import numpy as np
import pydicom
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, XRayAngiographicImageStorage, generate_uid

from analysis.workflows.csv_tables import boxes_table, csv_bytes

PATIENT_NAME = "Zzyzx^Quux"


def write_dicom(path, pixels, **fields):
    dataset = pydicom.Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID = CTImageStorage if fields.get("Modality") == "CT" else XRayAngiographicImageStorage
    dataset.set_pixel_data(pixels, fields.pop("PhotometricInterpretation", "MONOCHROME2"), 8 * pixels.itemsize)
    dataset.update({"Modality": "XA", "PatientName": PATIENT_NAME, "StudyDescription": PATIENT_NAME} | fields)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_ct_series(folder, hu, *, positions=None, names=None):
    """Slices of `hu`, 2 mm apart unless `positions` says otherwise."""
    series = generate_uid()
    positions = [(-10, -20, 2.0 * index) for index in range(len(hu))] if positions is None else positions
    for pixels, position, name in zip(hu, positions, names or range(len(hu)), strict=True):
        write_dicom(
            folder / str(name),
            (pixels + 1024).astype(np.uint16),
            Modality="CT",
            SeriesInstanceUID=series,
            ImagePositionPatient=list(position),
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            PixelSpacing=[0.8, 0.5],
            RescaleIntercept=-1024,
            RescaleSlope=1,
        )
    return folder


def write_video(path, frames, rate=6):
    """Lossless."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=rate)
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt = "gray"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())
    return path


def write_boxes(path, boxes):
    path.write_bytes(csv_bytes(boxes_table(boxes)))
    return path


def all_boxes(trajectory):
    return [box for frame in range(len(trajectory.poses)) for box in trajectory.boxes_on(frame)]
