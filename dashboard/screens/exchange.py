"""What the DICOM port has received, and the results that have not reached the PACS."""

import streamlit as st

from analysis.workflows.exchange.port.arrivals import recent_arrivals
from analysis.workflows.jobs.activity import describe_sending, unsent_results
from analysis.workflows.site.roles import CLINICIAN, require
from dashboard.access import current_store
from dashboard.text import show_rows

WHEN = "%Y-%m-%d %H:%M"

store = current_store()
st.subheader("Received and sent", anchor=False)
require(store, CLINICIAN)
if refused := recent_arrivals(store, used=False):
    st.markdown("**Received, but not used**")
    show_rows(
        [
            (f"{one.filed_at.astimezone():{WHEN}}", one.sender, one.patient or "None", one.image_count, one.message)
            for one in refused
        ],
        ["When", "From", "Patient id", "Images", "Why not"],
    )
if unsent := unsent_results(store):
    st.markdown("**Not yet in the PACS**")
    show_rows(
        [(f"{job.created_at.astimezone():{WHEN}}", study_id, describe_sending(job)) for study_id, job in unsent],
        ["Since", "Study", "State"],
    )
if stored := recent_arrivals(store, used=True):
    st.markdown("**Received and stored**")
    show_rows(
        [
            (f"{one.filed_at.astimezone():{WHEN}}", one.sender, one.study_id, one.image_count, one.message)
            for one in stored
        ],
        ["When", "From", "Study", "Images", "Note"],
    )
elif not refused:
    st.info("Nothing has been received. `spinetrace receive` opens a port that scanners and the PACS can send to.")
