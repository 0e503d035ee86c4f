"""Plotly figures, made from result tables."""

import plotly.graph_objects as go
import streamlit as st


def show_chart(figure: go.Figure) -> None:
    figure.update_annotations(font_size=14).update_layout(margin={"l": 0, "r": 0, "t": 30, "b": 0})
    st.plotly_chart(figure, config={"displaylogo": False})


def dash_pattern(lengths: tuple[int, ...]) -> str:
    return ",".join(f"{length}px" for length in lengths) or "solid"
