"""Import dropped files: see what was found in them, then store it."""

from datetime import date
from typing import Any

import streamlit as st

from analysis.errors import InputError
from analysis.imaging.film import film_name
from analysis.imaging.image import Rectangle
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.patients import SamePatientUnknown
from analysis.workflows.importing.storing import header_date, import_study
from analysis.workflows.kinds import kind_of
from analysis.workflows.report.pictures import preview_picture
from analysis.workflows.site.roles import CLINICIAN, require
from dashboard.access import current_store
from dashboard.navigation import go_to
from dashboard.text import plain
from dashboard.views import view_of
from dashboard.visit import this_visit
from dashboard.widgets.many_studies import import_many
from dashboard.widgets.questions import ask_cohort, ask_edges, ask_position, ask_same_patient
from dashboard.widgets.study_details import EARLIEST_VISIT
from dashboard.widgets.study_source import Reading, ask_files, read_one
from dashboard.widgets.tracking_form import NO_SCALE_FIGURE

FILM_PREVIEW_PX = 170


def ask_masks(reading: Reading) -> dict[int, list[Rectangle]]:
    """Ask what to blank on each image before the study is stored."""
    label = "Blank the burned-in text, outlined in the picture, before storing"
    if not any(reading.text_areas):
        st.caption("No burned-in text was found. If you see any, blank its edge of the picture.")
    blanks_text = any(reading.text_areas) and st.checkbox(label, True, key=f"{reading.key}-blank")
    masks = {}
    with st.container(horizontal=True):
        for number, (image, text) in enumerate(zip(reading.images, reading.text_areas, strict=True)):
            which = f" of {film_name(number)}" if len(reading.images) > 1 else ""
            with st.popover(f"Blank an edge{which} too"):
                edges = ask_edges(*image.pages[0].shape, key=f"{reading.key}-{number}")
            masks[number] = (text if blanks_text else []) + edges
    return masks


def is_cleared_to_store(reading: Reading, masks: dict[int, list[Rectangle]]) -> bool:
    """Make the user look where the header warns of a name in a picture, and none was found or blanked."""
    warned = [number for number, image in enumerate(reading.images) if image.origin.has_burned_text]
    if all(masks.get(number) or reading.text_areas[number] for number in warned):
        return True
    st.warning("The header says that the picture shows who the patient is, but no such text was found.")
    return st.checkbox("I have looked, and it may be stored as it is", key=f"{reading.key}-looked")


store = current_store()
st.subheader("Import studies", anchor=False)
require(store, CLINICIAN)
if (drop := ask_files()) is None:
    st.stop()
if drop.holds_several:
    import_many(drop)
    st.stop()
reading = read_one(drop)
study = reading.study
key = reading.key
kind = kind_of(study)
image = reading.images[0]
found, picture = st.columns([2, 1], gap="medium")
with found:
    lines = [f"**{name}:** {plain(text)}" for name, text in kind.describe(study).items()]
    st.markdown("\n".join(f"- {line}" for line in (*lines, *map(plain, image.notes))))
    masks = ask_masks(reading) if image.can_be_blanked else {}
    is_cleared = is_cleared_to_store(reading, masks)
    left, middle, right = st.columns(3)
    patient = left.text_input(
        "Patient id",
        image.origin.patient_id,
        help="The hospital's, or a code of your own. Names in the files are not stored.",
        key=f"{key}-patient",
    )
    with middle:
        cohort = ask_cohort()
    visit_date = right.date_input(
        "Date of the visit",
        taken if (taken := header_date(image.header)) and EARLIEST_VISIT <= taken <= date.today() else None,
        EARLIEST_VISIT,
        date.today(),
        format="YYYY-MM-DD",
        help="If empty, the header's.",
        key=f"{key}-date",
    )
    simulated = st.checkbox("This study is simulated", key=f"{key}-simulated")
    confirming = st.container()
with picture:
    shown = st.container(horizontal=True)
    count = len(image.pages)
    # A clip is read from its start, and a scan shows most in its middle.
    page = ask_position("Look through it", count, key=f"{key}-page", start=0 if image.can_be_blanked else count // 2)
    for number, one in enumerate(reading.images):
        width: Any = "stretch" if count > 1 else FILM_PREVIEW_PX
        shown.image(preview_picture(one, masks.get(number, ()), page=page), width=width)
with st.expander("Scale, criteria and tables (optional)"):
    asked = view_of(kind.name).ask_filing(key)

doubt_key = f"{key}-doubt-{patient}-{cohort}"
doubt = this_visit().get(doubt_key)
with confirming:
    same_patient = ask_same_patient(doubt, key=doubt_key) if doubt else None
    is_confirmed = st.button("Import", type="primary", disabled=not is_cleared)
if is_confirmed:
    if asked is None:
        raise InputError(NO_SCALE_FIGURE)
    # A date that only repeats the header's must not undo a correction of a stored study's.
    stated_date = None if visit_date == taken else visit_date
    filing = Filing(
        patient, cohort, simulated=simulated or None, visit_date=stated_date, same_patient=same_patient, **asked
    )
    try:
        with st.spinner("Storing the study…"):
            imported = import_study(store, study, filing, masks=masks)
    except SamePatientUnknown as error:
        this_visit()[doubt_key] = error.finding
        st.rerun()
    if imported.already_stored:
        st.session_state["import notes"] = ("This study was already stored.", *imported.notes)
    go_to("result", study=imported.study_id)
