"""The tables and figures of a measure against a diagnosis, and of two readings' agreement."""

import pandas as pd

from analysis.measures.catalogue import Measure, figure
from analysis.statistics.agreement import Agreement
from analysis.workflows.cohorts.paper.chart import SQUARE, Axis, Chart, Layer, Pen, Points, Rule
from analysis.workflows.cohorts.paper.groups import group_pens, of_measure
from analysis.workflows.cohorts.paper.layouts import box_plots, roc_chart
from analysis.workflows.cohorts.paper.pens import GUIDE, PLAIN, site_pen
from analysis.workflows.cohorts.paper.table import Table, decimals_for
from analysis.workflows.cohorts.sample import Sample, label
from analysis.workflows.cohorts.validation import Diagnosis
from analysis.workflows.report.figures import estimates

ICC = "ICC(2,1)"


def auc_text(result: Diagnosis) -> str:
    """Spell the AUC with its interval."""
    if result.auc_interval is None:
        return f"AUC {result.curve.auc:.2f} (no interval, as the two do not overlap)"
    return "AUC {:.2f} (95% interval {:.2f} to {:.2f})".format(result.curve.auc, *result.auc_interval)


def diagnosis_chart(result: Diagnosis, measure: Measure, site: str, column: str) -> Chart:
    """Draw the ROC curve of a measure at a site against the diagnosis in a covariate, with its AUC."""
    curves = {auc_text(result): (result.curve, Pen(site_pen(site, ()).colour))}
    return roc_chart(f"roc-{measure.name}", curves, f"{measure.label} at {site},\nagainst {column}")


def threshold_values(result: Diagnosis, measure: Measure, site: str) -> pd.DataFrame:
    """List the sensitivity and the specificity at each threshold."""
    curve = result.curve
    rates = {"threshold": curve.thresholds, "sensitivity": curve.hit_rate, "specificity": 1 - curve.false_alarm_rate}
    low, high = result.auc_interval or (None, None)
    # The first point calls nobody positive, and has no threshold.
    return of_measure(pd.DataFrame(rates)[1:].assign(auc=curve.auc, auc_low=low, auc_high=high, site=site), measure)


def cases_chart(sample: Sample, result: Diagnosis, measure: Measure, site: str, column: str) -> Chart:
    """Draw the values of the positive and of the negative patients, in the colours that their groups have anywhere."""
    is_positive = result.cases["positive"]
    pen_of = group_pens(sample, column)
    names = {}
    pens = {}
    for side, word in ((False, "Negative"), (True, "Positive")):
        groups = sorted(map(label, sample.covariate(column)[is_positive.index[is_positive == side]].unique()))
        names[side] = f"{word}: {', '.join(groups)} (n\xa0=\xa0{(is_positive == side).sum():,})"
        pens[names[side]] = pen_of(groups[0])
    cases = result.cases.reset_index(names="study").sort_values("positive")
    x, layers = box_plots(cases.assign(side=cases["positive"].map(names)), "side", pens.__getitem__)
    y = Axis(f"{measure.title} at {site}")
    return Chart(f"cases-{measure.name}", Axis(column, x.names), y, layers, size_in=SQUARE)


def agreement_table(result: Agreement, measure: Measure, site: str, raters: tuple[str, str], patients: int) -> Table:
    """Tabulate the bias, the limits of agreement, the ICC and the errors."""
    triples = {
        "Bias, first less second": result.bias,
        "Lower limit of agreement": result.lower_limit,
        "Upper limit of agreement": result.upper_limit,
        ICC: result.icc,
        "Standard error of measurement": (result.standard_error, None, None),
        "Smallest detectable change": (result.smallest_detectable_change, None, None),
    }
    values = pd.DataFrame(list(triples.values()), list(triples), ["value", "low", "high"], float)
    texts = estimates(values, "value", _decimals(result, measure))
    of_icc = values.loc[[ICC]]
    texts[ICC] = estimates(of_icc, "value", decimals_for(of_icc, 2))[ICC]
    shown = pd.DataFrame({f"{patients:,} patients": list(triples), "Value (95% interval)": texts.to_numpy()})
    about = {"patients": patients, "first": raters[0], "second": raters[1], "site": site}
    values = of_measure(values.reset_index(names="statistic").assign(**about), measure)
    values.loc[values["statistic"] == ICC, "unit"] = ""
    note = "A reader's value is from their newest run. A column must be of this measure and site, in its unit."
    return Table(f"agreement-{measure.name}", shown, values, note)


def agreement_chart(
    pairs: pd.DataFrame, result: Agreement, measure: Measure, site: str, raters: tuple[str, str]
) -> Chart:
    """Draw Bland and Altman's plot: two readings' difference against their mean, with the limits of agreement."""
    rows = pairs.assign(x=(pairs["first"] + pairs["second"]) / 2, y=pairs["first"] - pairs["second"])
    layers: list[Layer] = [Points(PLAIN.colour, rows.reset_index(names="study"), crowd=True)]
    for name, pen, (value, low, high) in (
        ("Lower limit", GUIDE, result.lower_limit),
        ("Bias", Pen(GUIDE.colour), result.bias),
        ("Upper limit", GUIDE, result.upper_limit),
    ):
        label_text = f"{name} {figure(value, _decimals(result, measure), measure.unit.suffix)}"
        layers.append(Rule(label_text, pen, value, low, high))
    x = Axis(f"{measure.title} at {site}, mean of the two (n = {len(pairs):,})")
    return Chart(f"bland-altman-{measure.name}", x, Axis("{} less\n{}".format(*raters)), layers)


def _decimals(result: Agreement, measure: Measure) -> int:
    _, low, high = result.bias
    return decimals_for(pd.DataFrame({"low": [low], "high": [high], "sd": [result.standard_error]}), measure.decimals)
