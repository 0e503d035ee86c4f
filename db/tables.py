"""The store's tables. A change here needs a migration in migrations/versions."""

from datetime import UTC, date, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, Column, DateTime, Dialect, Double, ForeignKey, MetaData, Table, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class UtcTime(TypeDecorator):
    """SQLite drops time zones, so every time is stored as UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_label)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcTime,
        float: Double,
        dict[str, Any]: JSON,
        list[str]: JSON,
        list[float]: JSON,
    }


class Row(Base):
    __abstract__ = True
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)


class Patient(Row):
    __tablename__ = "patients"
    code: Mapped[str] = mapped_column(unique=True)


class Cohort(Row):
    __tablename__ = "cohorts"
    name: Mapped[str] = mapped_column(unique=True)


cohort_studies = Table(
    "cohort_studies",
    Base.metadata,
    Column("cohort_id", ForeignKey("cohorts.id"), primary_key=True),
    Column("study_id", ForeignKey("studies.id"), primary_key=True),
)


class Study(Row):
    """Never changed once stored. `digest` is of the pixels, and `blob` names the file that holds them."""

    __tablename__ = "studies"
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    blob: Mapped[str]
    simulated: Mapped[bool]
    pages: Mapped[int]
    rows: Mapped[int]
    columns: Mapped[int]
    pixel_mm: Mapped[float | None]
    calibration_source: Mapped[str | None]
    visit_date: Mapped[date | None]
    # The options given at import, to offer again when boxes are drawn.
    given: Mapped[dict[str, Any]]
    header: Mapped[dict[str, Any]]
    notes: Mapped[list[str]]
    imported_at: Mapped[datetime] = mapped_column(default=now)
    patient: Mapped[Patient] = relationship(lazy="joined")
    cohorts: Mapped[list[Cohort]] = relationship(secondary=cohort_studies, order_by=Cohort.name, lazy="selectin")


class Run(Row):
    """One analysis or correction. `request` is a digest of an analysis's marks, parameters and input tables."""

    __tablename__ = "runs"
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    amends_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    change: Mapped[str]
    request: Mapped[str | None]
    input_digest: Mapped[str]
    parameters: Mapped[dict[str, Any]]
    author: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    attempt: Mapped[int] = mapped_column(default=1)
    worker: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str | None]
    finding: Mapped[str | None]
    model_version: Mapped[str | None]
    pixel_mm: Mapped[float | None]
    calibration_source: Mapped[str | None]
    notes: Mapped[list[str]] = mapped_column(default=list)
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]
    signature: Mapped["Signature | None"] = relationship(lazy="selectin")


class Signature(Row):
    """The database refuses to change or delete one."""

    __tablename__ = "signatures"
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), unique=True)
    signer: Mapped[str]
    notes: Mapped[str]
    signed_at: Mapped[datetime] = mapped_column(default=now)


class Event(Row):
    """The log of who changed what. The database refuses to change or delete an entry."""

    __tablename__ = "events"
    at: Mapped[datetime] = mapped_column(default=now)
    author: Mapped[str]
    action: Mapped[str]
    # No foreign keys, so that the log can outlive what it tells of.
    study_id: Mapped[int | None] = mapped_column(index=True)
    run_id: Mapped[int | None]


class Setting(Row):
    """A site's choices. Rows are only added."""

    __tablename__ = "settings"
    name: Mapped[str] = mapped_column(index=True)
    value: Mapped[dict[str, Any]]


class PartOfRun(Row):
    __abstract__ = True
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True, sort_order=-1)


class Mark(PartOfRun):
    __tablename__ = "marks"
    frame: Mapped[int]
    level: Mapped[str]
    x_px: Mapped[float]
    y_px: Mapped[float]
    width_px: Mapped[float]
    height_px: Mapped[float]
    angle_deg: Mapped[float]
    corners_px: Mapped[list[float] | None]


class RunFile(PartOfRun):
    __tablename__ = "run_files"
    name: Mapped[str]
    blob: Mapped[str]


class SegmentResult(PartOfRun):
    __tablename__ = "segment_results"
    segment: Mapped[str]
    rotation_range_deg: Mapped[float | None]
    translation_range_mm: Mapped[float | None]
    translation_range_pct: Mapped[float | None]
    finding: Mapped[str]
    criteria: Mapped[str]
    reason: Mapped[str]
    tracked_pct: Mapped[float]
    rotation_sd_deg: Mapped[float | None]
    translation_sd_mm: Mapped[float | None]


class MeasureResult(PartOfRun):
    __tablename__ = "measure_results"
    segment: Mapped[str]
    corners_marked: Mapped[bool]
    flexion_deg: Mapped[float | None]
    extension_deg: Mapped[float | None]
    disc_height_mm: Mapped[float | None]
    disc_height_pct: Mapped[float | None]
    disc_front_mm: Mapped[float | None]
    disc_back_mm: Mapped[float | None]
    slip_pct: Mapped[float | None]
    slip_grade: Mapped[str | None]
    centre_forward_pct: Mapped[float | None]
    centre_up_pct: Mapped[float | None]
    centre_sd_pct: Mapped[float | None]
    translation_mm_per_deg: Mapped[float | None]
    translation_pct_per_deg: Mapped[float | None]
    laxity: Mapped[float | None]
    laxity_sd: Mapped[float | None]
    share_pct: Mapped[float | None]
    sharing_inequality: Mapped[float | None]
    sharing_variability: Mapped[float | None]


class ErrorResult(PartOfRun):
    __tablename__ = "error_results"
    level: Mapped[str]
    x_mean_px: Mapped[float | None]
    x_variance_px2: Mapped[float | None]
    x_rms_px: Mapped[float | None]
    y_mean_px: Mapped[float | None]
    y_variance_px2: Mapped[float | None]
    y_rms_px: Mapped[float | None]
    angle_mean_deg: Mapped[float | None]
    angle_variance_deg2: Mapped[float | None]
    angle_rms_deg: Mapped[float | None]
    frames: Mapped[int]
    frames_lost: Mapped[int]


class VertebraResult(PartOfRun):
    __tablename__ = "vertebra_results"
    level: Mapped[str]
    x_mm: Mapped[float]
    y_mm: Mapped[float]
    z_mm: Mapped[float]
    level_certain: Mapped[bool]
    whole: Mapped[bool]
    front_height_mm: Mapped[float | None]
    middle_height_mm: Mapped[float | None]
    back_height_mm: Mapped[float | None]
    genant_grade: Mapped[int | None]
    genant_type: Mapped[str | None]
    trabecular_hu: Mapped[float | None]


class AngleResult(PartOfRun):
    __tablename__ = "angle_results"
    plane: Mapped[str]
    region: Mapped[str | None]
    method: Mapped[str]
    upper_level: Mapped[str]
    lower_level: Mapped[str]
    apex_level: Mapped[str | None]
    side: Mapped[str | None]
    angle_deg: Mapped[float]
    at_least: Mapped[bool]
    finding: Mapped[str]
    uncertainty_deg: Mapped[float | None]
    reason: Mapped[str]
    r_squared: Mapped[float | None]
    rmse_mm: Mapped[float | None]


RESULT_TABLES: dict[str, type[PartOfRun]] = {
    "segments": SegmentResult,
    "measures": MeasureResult,
    "errors": ErrorResult,
    "vertebrae": VertebraResult,
    "angles": AngleResult,
}
