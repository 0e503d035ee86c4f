"""Genant's grades, on real bodies that were collapsed by known amounts, and against the published grades."""

import pandas as pd

from analysis.imaging.resampling import sample
from analysis.measures.bone import GRADED_LEVELS
from analysis.scoliosis.training.masks import drawn_scans, mask_label
from analysis.simulation.fractures import LOSSES_BY_TYPE, Collapse, collapse_body
from analysis.simulation.rescans import in_thicker_slices, with_fainter_bone
from benchmarks.ct.folds import held_out_scans, measured, rng_of, true_levels
from benchmarks.report import mean_by_patient, show
from benchmarks.shared_data import DATA

LOSSES = (0.25, 0.65)
# A body that is collapsed leaves the two on each side of it sound.
EVERY = 3
THIN_MM = 3.1
# In pictures, these scans have fractures or tumours of their own, so their bodies cannot count as sound.
DISEASED = ("verse005", "verse007", "4d-lung-113", "hcc-002")


def by_true_level(scan, spine):
    """Each whole body's row and shape, under the label's name."""
    pairs = zip(true_levels(scan, spine), spine.vertebrae, strict=True) if spine else ()
    return {true: (one, spine.shapes[one.level]) for true, one in pairs if true and one.whole}


def with_fractures(scan, sound, levels, rng):
    """The scan with those bodies collapsed, and each one's type and loss."""
    volume = scan.volume
    made = {}
    for level in levels:
        kind, loss = made[level] = rng.choice(list(LOSSES_BY_TYPE)), rng.uniform(*LOSSES)
        shape = sound[level][1]
        collapse = Collapse(Collapse.of_type(kind, loss).losses, rng.uniform(0.5, 1), rng.uniform(0.3, 1))
        volume = collapse_body(volume, (shape.top.centre_mm + shape.bottom.centre_mm) / 2, shape.half_axes_mm, collapse)
    return volume, made


def graded(vertebra):
    grade = vertebra and vertebra.genant_grade
    return {
        "found": vertebra is not None,
        "graded": grade is not None,
        "grade": grade,
        "positive": (grade or 0) >= 2,
        "flagged": vertebra is not None and vertebra.fracture == "flagged",
        "read_pct": vertebra and vertebra.height_loss_pct,
    }


def made_rows(scan, models, rng):
    """A row for each body from T4 to L4, in the scan as it is and in its collapsed versions."""
    sound = by_true_level(scan, measured(scan.volume, models))
    levels = [level for level in sound if level in GRADED_LEVELS]
    slices = "thin" if scan.volume.slice_mm < THIN_MM else "thick"
    for level in levels:
        yield {"level": level, "version": "as it is", "slices": slices, "loss": 0.0} | graded(sound[level][0])
    if scan.name in DISEASED or len(levels) < 3:
        return
    for first, version in enumerate(("collapsed", "collapsed, faint", "collapsed, 5 mm")):
        volume, made = with_fractures(scan, sound, levels[first::EVERY], rng)
        if first == 1:
            volume = with_fainter_bone(in_thicker_slices(volume, max(3, volume.spacing_mm[2])), 0.6, rng)
        elif first == 2:
            volume = in_thicker_slices(volume, 5)
        read = by_true_level(scan, measured(volume, models))
        for level in levels:
            kind, loss = made.get(level, (None, 0.0))
            about = {"level": level, "version": version, "slices": "thin" if volume.slice_mm < THIN_MM else "thick"}
            yield about | {"kind": kind, "loss": loss} | graded(read[level][0] if level in read else None)


def published_rows(scan, models, grades):
    """A drawn scan has no ribs and no sacrum, so its lowest level is given, and its mask says which body is which."""
    spine = measured(scan.volume, models, lowest=scan.centres["level"].iloc[-1] if scan.simulated else None)
    labels = sample(scan.vertebrae, spine.bodies.centres_mm, outside=0).round()
    by_label = dict(zip(labels, spine.vertebrae, strict=True))
    for level, grade in grades.query("scan == @scan.name")[["level", "genant_grade"]].to_numpy():
        source = "simulated from its mask" if scan.simulated else "real"
        about = {"scan": scan.name, "ct": source, "level": level, "published": grade}
        yield about | graded(by_label.get(mask_label(level)))


def share(rows, column):
    return f"{rows[column].sum()} of {len(rows)}"


def show_made(rows):
    table = {}
    for group, some in rows.groupby(["slices", "version"]):
        broken, sound = some[some["loss"] > 0], some[(some["loss"] == 0) & ~some["scan"].isin(DISEASED)]
        table[", ".join(group)] = {
            "found": share(some, "found"),
            "graded": share(some, "graded"),
            "grade 2-3 of made": share(broken, "positive"),
            "of made over 40%": share(broken[broken["loss"] > 0.4], "positive"),
            "grade 2-3 of sound": share(sound, "positive"),
            "flagged of sound": share(sound, "flagged"),
        }
    show("Made fractures", pd.DataFrame(table).T)
    thin = rows[rows["slices"] == "thin"]
    sound = thin[(thin["loss"] == 0) & ~thin["scan"].isin(DISEASED)]
    figures = {
        "graded %": mean_by_patient(thin, "graded", 1, 100),
        "sensitivity %": mean_by_patient(thin[thin["loss"] > 0], "positive", 1, 100),
        "specificity %": mean_by_patient(sound.assign(negative=~sound["positive"]), "negative", 1, 100),
    }
    show("On slices up to 3 mm, for grades 2 and 3", pd.Series(figures).to_frame(""))
    show("Misses", thin[(thin["positive"] != (thin["loss"] > 0)) | ~thin["graded"]].drop(columns="patient"))


def main():
    grades = pd.read_csv(DATA / "ct" / "genant.csv")
    made = []
    published = []
    for scan, models, _ in held_out_scans():
        rng = rng_of(scan)
        made += [{"patient": scan.patient, "scan": scan.name} | row for row in made_rows(scan, models, rng)]
        if scan.name in grades["scan"].to_numpy():
            published += published_rows(scan, models, grades)
    show_made(pd.DataFrame(made))
    for scan, models, _ in held_out_scans(drawn_scans(DATA / "ct" / "masks-only")):
        if scan.name in grades["scan"].to_numpy():
            published += published_rows(scan, models, grades)
    published = pd.DataFrame(published)
    show("Published grades", published.drop(columns=["graded", "positive", "flagged"]))
    groups = published.groupby(["ct", published["published"] >= 2])
    show("Graded 2 or 3, by whether the published grade is", groups["positive"].agg(["sum", "size"]))


if __name__ == "__main__":
    main()
