"""Every study, with how its newest analysis is going."""

import io
import zipfile
from functools import partial

import streamlit as st

from analysis.workflows.home import open_store
from analysis.workflows.studies import PENDING, cohort_names, export_cohort, list_studies
from dashboard.navigation import go_to, page
from dashboard.text import kind_of, plain, status_of

PAGE_SIZE = 20
WIDTHS = (0.8, 2, 2, 2, 1.8, 2, 1)
store = open_store()


def offer_demo() -> None:
    st.write("There are no studies yet. Import one of your own, or look round with a simulated demo cohort.")
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.button("Load the demo cohort", type="primary")
        st.page_link(page("import"), label="Import a study")
    if wanted:
        from analysis.workflows.demo import start_demo

        with st.spinner("Simulating the first study. The others follow in the background…"):
            first = start_demo(store)
        go_to("result", first.study_id)


def zipped_results(cohort: str) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, table in export_cohort(store, cohort).items():
            archive.writestr(name, table)
    return content.getvalue()


@st.fragment(run_every=2)
def show_list(cohort: str | None, search: str) -> None:
    studies = list_studies(store, cohort, search)
    last = max(1, -(-len(studies) // PAGE_SIZE))
    number = st.number_input(f"Page, of {last}", 1, last, width=160) if last > 1 else 1
    for column, title in zip(
        st.columns(WIDTHS), ("Study", "Patient", "Cohort", "Kind", "Imported", "Status", ""), strict=True
    ):
        column.markdown(title and f"**{title}**")
    for study, run in studies[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]:
        *cells, status, link = st.columns(WIDTHS, vertical_alignment="center")
        cohorts = ", ".join(one.name for one in study.cohorts)
        texts = (
            study.id,
            study.patient.code,
            cohorts,
            kind_of(study),
            f"{study.imported_at.astimezone():%Y-%m-%d %H:%M}",
        )
        for cell, text in zip(cells, texts, strict=True):
            cell.markdown(plain(text))
        if run and run.status in PENDING:
            status.progress(run.progress, status_of(run))
        else:
            status.badge(status_of(run), color="green" if run and run.status == "done" else "orange")
        link.page_link(
            page("result" if run else "mark"),
            label="Open",
            icon=":material/arrow_forward:",
            query_params={"study": str(study.id)},
        )
    if not studies:
        st.write("No study matches.")


st.header("Studies", anchor=False)
if cohorts := cohort_names(store):
    left, middle, right = st.columns(3, vertical_alignment="bottom")
    chosen = left.selectbox("Cohort", cohorts, index=None, placeholder="All cohorts")
    searched = middle.text_input("Patient id contains")
    if chosen:
        right.download_button(
            "Export the cohort's results", partial(zipped_results, chosen), "results.zip", icon=":material/download:"
        )
    show_list(chosen, searched)
else:
    offer_demo()
