"""A measured CT: angles, the overview picture, the fitted curves and each body."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from analysis.workflows.pictures import data_url
from analysis.workflows.studies import read_table
from dashboard.charts.spine_curve import spine_curve_chart
from dashboard.tables import UNKNOWN, badges, figures, show_table, words

METHODS = {"cobb": "Cobb", "tangent": "Tangent"}


def show_ct_result(files: Mapping[str, bytes]) -> None:
    angles, vertebrae = read_table(files["angles.csv"]), read_table(files["vertebrae.csv"])
    st.subheader("Angles", anchor=False)
    if len(angles):
        _show_angles(angles)
    else:
        st.write("Too few whole vertebrae are in view for an angle.")
    st.caption(
        "The thresholds are for standing; lying down, a scoliosis reads about 10° less. ± is one standard error."
    )
    if not vertebrae["level_certain"].all():
        st.warning("The level names are uncertain, and may be off by one or more.", icon=":material/help:")
    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.subheader("Outlines and endplates", anchor=False)
        st.image(data_url(files["overview.png"], "png"))
    with right:
        st.subheader("Centres and fitted curve", anchor=False)
        st.plotly_chart(spine_curve_chart(vertebrae, read_table(files["curve.csv"])), config={"displaylogo": False})
    st.subheader("Vertebral bodies", anchor=False)
    _show_bodies(vertebrae)


def _show_angles(angles: pd.DataFrame) -> None:
    size = figures(angles["angle_deg"], unit="°") + " ± " + figures(angles["uncertainty_deg"])
    fit = "R² " + figures(angles["r_squared"], 3) + ", RMSE " + figures(angles["rmse_mm"], 1, " mm")
    show_table(
        {
            "Plane": angles["plane"].str.capitalize(),
            "Region": words(angles["region"]).str.capitalize(),
            "Method": angles["method"].map(METHODS),
            "Levels": angles["upper_level"] + " to " + angles["lower_level"],
            "Apex": words(angles["apex_level"]),
            "Convex": words(angles["side"]),
            "Angle": size.mask(
                angles["at_least"], angles["plane"].map({"coronal": "at least ", "sagittal": "in view "}) + size
            ),
            "Finding": badges(angles["finding"]),
            "Why": words(angles["reason"]),
            "Fit": fit.where(angles["method"] == "tangent", UNKNOWN),
        }
    )


def _show_bodies(vertebrae: pd.DataFrame) -> None:
    x, y, z = (figures(vertebrae[f"{axis}_mm"]) for axis in "xyz")
    grade = figures(vertebrae["genant_grade"], 0)
    show_table(
        {
            "Level": vertebrae["level"].where(vertebrae["whole"], vertebrae["level"] + " (cut by the scan)"),
            "Centre (LPS mm)": x + ", " + y + ", " + z,
            **{
                f"{part.title()} height": figures(vertebrae[f"{part}_height_mm"], 0, " mm")
                for part in ("front", "middle", "back")
            },
            "Genant grade": grade.where(
                vertebrae["genant_type"].isna(), ":orange-badge[" + grade + ", " + words(vertebrae["genant_type"]) + "]"
            ),
            "Trabecular HU": figures(vertebrae["trabecular_hu"], 0),
        }
    )
    st.caption("Grades are given from T4 to L4, where the endplates are sharp enough. Contrast raises the HU.")
