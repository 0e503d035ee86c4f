"""Import one study from files, a folder or a zip."""

from dataclasses import replace
from datetime import date

import streamlit as st

from analysis.errors import InputError
from analysis.imaging.box_table import parse_boxes
from analysis.imaging.study import read_study
from analysis.workflows.home import open_store
from analysis.workflows.importing import check_names, import_study, uploaded_folder
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.site_criteria import find_criteria
from dashboard.editing import reader
from dashboard.navigation import go_to
from dashboard.tracking_form import ask_track_options

st.subheader("Import a study", anchor=False)
whole_folder = st.radio("Upload", ["Files or a zip", "A folder"], horizontal=True) == "A folder"
files = st.file_uploader(
    "A fluoroscopy clip (DICOM, video or numbered pictures) or a CT scan (DICOM or NIfTI)",
    accept_multiple_files="directory" if whole_folder else True,
    key=f"study-{whole_folder}",
)
left, middle, right = st.columns(3)
patient = left.text_input("Patient id", help="Your own code for the patient. Names in the files are not stored.")
visit_date = right.date_input(
    "Date of the visit", None, date(1970, 1, 1), format="YYYY-MM-DD", help="If empty, the header's."
)
cohort = middle.text_input("Cohort", "Default", help="Any name. Results are exported by cohort.")
with st.container(border=True):
    st.markdown("**For fluoroscopy only.** Without a boxes table, you draw the boxes on the next page.")
    left, right = st.columns(2)
    boxes = left.file_uploader("Boxes (CSV, optional)", key="boxes")
    is_trajectory = left.checkbox("This table is another program's trajectory: measure it, and do not track")
    truth = right.file_uploader("Truth, for a table of errors (CSV, optional)", key="truth")
    options = ask_track_options(TrackOptions(criteria=find_criteria(open_store())), key="import")
submitted = st.button("Import", type="primary")

if submitted:
    if not files:
        raise InputError("Choose the study's files first, and wait until they have uploaded.")
    if options is None:
        raise InputError("Give the pixel size, or choose another scale.")
    check_names(patient, cohort)
    with (
        st.spinner("Reading and storing the study…"),
        uploaded_folder((file.name, file.getbuffer()) for file in files) as folder,
    ):
        imported = import_study(
            open_store(),
            read_study(folder),
            patient=patient,
            cohort=cohort,
            visit_date=visit_date,
            author=reader(),
            boxes=parse_boxes(boxes.getvalue()) if boxes else (),
            truth=parse_boxes(truth.getvalue(), name="truth") if truth else (),
            options=replace(options, tracker=IMPORTED) if is_trajectory else options,
        )
    if imported.already_stored:
        st.toast("This study was already stored.")
    go_to("result" if imported.run_id else "mark", study=imported.study_id)
