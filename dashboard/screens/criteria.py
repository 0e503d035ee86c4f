"""Choose the site's instability criteria, or define new ones."""

import streamlit as st

from analysis.measures.motion.criteria import LUMBAR_SEGMENTS, SEGMENTS, Criteria, criteria_of
from analysis.workflows.site.criteria import all_criteria, choose_criteria, define_criteria, find_criteria
from analysis.workflows.site.roles import ADMINISTRATOR, may
from dashboard.access import current_store
from dashboard.text import plain
from dashboard.widgets.report import show_log

store = current_store()
known = all_criteria(store)
st.subheader("Instability criteria", anchor=False)
st.markdown("\n".join(f"- {plain(criteria_of(choice))}" for choice in known.values()))
st.caption("No test of instability is validated, and many people without symptoms exceed published limits.")
if not may(store, ADMINISTRATOR):
    st.write(plain(f"New analyses use {criteria_of(find_criteria(store)).name}. An administrator can change that."))
    st.stop()
with st.form("choose"), st.container(horizontal=True, vertical_alignment="bottom"):
    name = st.selectbox("New analyses use", known, list(known.values()).index(find_criteria(store)))
    if st.form_submit_button("Use these"):
        choose_criteria(store, name)
        st.toast("New analyses will use them. Finished ones keep theirs.")

with st.container(border=True):
    st.markdown("**Define your own.** A segment exceeds them when either range is over its limit.")
    covered = st.multiselect("Segments covered", SEGMENTS, LUMBAR_SEGMENTS)
    with st.form("define", border=False, enter_to_submit=False):
        left, middle, right = st.columns(3)
        name = left.text_input("Name")
        percent = middle.number_input("Translation (% of body depth)", 0.1, 100.0, 15.0)
        millimetres = right.number_input("Translation (mm, optional)", 0.1, 100.0, None)
        with st.container(horizontal=True):
            rotations = {
                segment: st.number_input(f"Rotation at {segment} (°)", 0.1, 100.0, 15.0, width=170)
                for segment in covered
            }
        if st.form_submit_button("Define", type="primary"):
            define_criteria(store, Criteria(name, rotations, percent, millimetres))
            st.rerun()
show_log(None)
