"""The DICOM port, which modalities and any PACS can send studies to."""
