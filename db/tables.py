"""The store's tables, but for those of results. A change here needs a migration in migrations/versions."""

import secrets
from datetime import UTC, date, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    MetaData,
    Table,
    TypeDecorator,
    UniqueConstraint,
    false,
    true,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class UtcTime(TypeDecorator):
    """SQLite drops time zones, so every time is stored as UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Convert a time to UTC with no zone, for the database."""
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Give a time from the database its zone back."""
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    """Give the present time in UTC."""
    return datetime.now(UTC)


class Base(DeclarativeBase):
    """What every table shares."""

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
        list[int]: JSON,
        list[list[int]]: JSON,
    }


class Row(Base):
    """A table whose rows are numbered."""

    __abstract__ = True
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)


# The log outlives a deleted patient, so SQLite must not give their numbers to others.
NUMBERED_FOR_GOOD = {"sqlite_autoincrement": True}


class Patient(Row):
    """`code` is the id that `issuer` gave. The issuer is empty for a user's own codes."""

    __tablename__ = "patients"
    __table_args__ = (UniqueConstraint("code", "issuer"), NUMBERED_FOR_GOOD)
    code: Mapped[str]
    issuer: Mapped[str] = mapped_column(default="")
    pseudonym: Mapped[str] = mapped_column(unique=True, default=lambda: f"P-{secrets.token_hex(6)}")

    def __str__(self) -> str:
        return f"{self.code} ({self.issuer})" if self.issuer else self.code


class Cohort(Row):
    """A named set of studies."""

    __tablename__ = "cohorts"
    name: Mapped[str] = mapped_column(unique=True)


cohort_studies = Table(
    "cohort_studies",
    Base.metadata,
    Column("cohort_id", ForeignKey("cohorts.id"), primary_key=True),
    Column("study_id", ForeignKey("studies.id"), primary_key=True, index=True),
)


class Study(Row):
    """One visit's images. `digest` is of their pixels as they came."""

    __tablename__ = "studies"
    __table_args__ = NUMBERED_FOR_GOOD
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    simulated: Mapped[bool]
    visit_date: Mapped[date | None]
    # The options given at import, to offer again when boxes are drawn.
    given: Mapped[dict[str, Any]]
    header: Mapped[dict[str, Any]]
    notes: Mapped[list[str]]
    # The study that holds its images and those that came late. No foreign key, since that study can be deleted.
    completed_by_id: Mapped[int | None]
    imported_at: Mapped[datetime] = mapped_column(default=now)
    patient: Mapped[Patient] = relationship(lazy="joined")
    cohorts: Mapped[list[Cohort]] = relationship(secondary=cohort_studies, order_by=Cohort.name, lazy="selectin")
    images: Mapped[list["StudyImage"]] = relationship(order_by="StudyImage.id", lazy="selectin")

    @property
    def image(self) -> "StudyImage":
        """The first image, which for a clip or a scan is the only one."""
        return self.images[0]


class StudyImage(Row):
    """A clip, a scan or a film. `blob` names the file that holds its pixels, and changes only to blank text."""

    __tablename__ = "images"
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    blob: Mapped[str]
    pages: Mapped[int]
    rows: Mapped[int]
    columns: Mapped[int]
    view: Mapped[str | None]
    posture: Mapped[str | None]
    pixel_mm: Mapped[float | None]
    calibration_source: Mapped[str | None]
    # The rectangles that were blanked.
    masks: Mapped[list[list[int]]] = mapped_column(default=list)


class Covariate(Base):
    """One value of a manifest's further columns, as it was typed."""

    __tablename__ = "covariates"
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class Receipt(Base):
    """A digest of files that a manifest has imported, so that resuming need not decode them again."""

    __tablename__ = "receipts"
    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)


class Arrival(Base):
    """Images that the DICOM port received together. Where they made no study, `patient` says whose they were."""

    __tablename__ = "arrivals"
    key: Mapped[str] = mapped_column(primary_key=True)
    sender: Mapped[str]
    patient: Mapped[str | None]
    image_count: Mapped[int]
    study_id: Mapped[int | None] = mapped_column(ForeignKey("studies.id"), index=True)
    message: Mapped[str]
    filed_at: Mapped[datetime] = mapped_column(index=True)


PENDING = ("queued", "running")


class Job(Row):
    """Work that goes through the queue. It is queued, then running, and ends done, failed or cancelled."""

    __abstract__ = True
    author: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    # Jobs that were queued together share a batch, and wait behind those that have none.
    batch: Mapped[str | None] = mapped_column(index=True)
    # Each time that it is queued anew it gets another number, so that an overtaken attempt can change nothing.
    attempt: Mapped[int] = mapped_column(default=0)
    interruptions: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Intake(Job):
    """The import of a manifest, whose files lie on `host`."""

    __tablename__ = "intakes"
    __table_args__ = NUMBERED_FOR_GOOD
    member_id: Mapped[int | None]
    host: Mapped[str]
    keep_text: Mapped[bool]


class IntakeRow(Row):
    """One row of a manifest. `patient` and `request` are emptied once it has its `outcome`."""

    __tablename__ = "intake_rows"
    intake_id: Mapped[int] = mapped_column(ForeignKey("intakes.id"), index=True)
    line: Mapped[int]
    patient: Mapped[str | None]
    request: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    outcome: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))


class Sending(Job):
    """The sending of a run's results to the hospital."""

    __tablename__ = "sendings"
    __table_args__ = NUMBERED_FOR_GOOD
    member_id: Mapped[int | None]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    object_count: Mapped[int | None]


class Run(Job):
    """One analysis or correction. `request` is a digest of a comparison's marks and truth."""

    __tablename__ = "runs"
    __table_args__ = NUMBERED_FOR_GOOD
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"), index=True)
    amends_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"), index=True)
    change: Mapped[str]
    request: Mapped[str | None]
    input_digest: Mapped[str]
    parameters: Mapped[dict[str, Any]]
    # The tracker's name, or else the kind's.
    method: Mapped[str]
    # A run made to compare trackers is never its study's current one.
    comparison: Mapped[bool] = mapped_column(default=False)
    # An import asked for it, so importing the same again need not.
    by_import: Mapped[bool] = mapped_column(server_default=false())
    # A reader corrected it by hand, as `change` says.
    by_hand: Mapped[bool] = mapped_column(server_default=false())
    # It failed only because no spine could be found, and a reader's marks would do.
    needs_marks: Mapped[bool] = mapped_column(server_default=false())
    finding: Mapped[str | None]
    # Why it has that finding, in one line, for the worklist.
    headline: Mapped[str | None]
    model_version: Mapped[str | None]
    pixel_mm: Mapped[float | None]
    calibration_source: Mapped[str | None]
    # Of a clip: the view that it was measured as, and whether its facing made flexion and forwards positive.
    view: Mapped[str | None]
    directed: Mapped[bool] = mapped_column(server_default=false())
    notes: Mapped[list[str]] = mapped_column(default=list)
    signature: Mapped["Signature | None"] = relationship(lazy="selectin")


class Signature(Row):
    """The database refuses to change one, or to delete it except with its patient."""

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


class Access(Row):
    """The log of who viewed and exported what. The database refuses to change or delete an entry."""

    __tablename__ = "accesses"
    at: Mapped[datetime] = mapped_column(default=now)
    author: Mapped[str]
    action: Mapped[str]
    study_id: Mapped[int | None]


class Member(Row):
    """Someone who has signed in. `subject` is the provider's lasting name for them. With no role they see nothing."""

    __tablename__ = "members"
    subject: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    role: Mapped[str | None]
    # The e-mail address or login at the provider, which tells two people of one name apart.
    account: Mapped[str | None]


class SignIn(Base):
    """One sign-in of a member's. It is kept once ended, so that its cookie cannot be used again."""

    __tablename__ = "sign_ins"
    digest: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"), index=True)
    ended: Mapped[bool] = mapped_column(default=False)


class Draft(Base):
    """What a reader has typed or drawn on a study and not yet sent. `member_id` is 0 where nobody signs in."""

    __tablename__ = "drafts"
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), primary_key=True)
    member_id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[dict[str, Any]]


class Worker(Base):
    """A process that takes jobs."""

    __tablename__ = "workers"
    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    device: Mapped[str]
    # The shared queues that it serves. A command that only sees its own job through has none.
    queues: Mapped[list[str]]
    # By the database's clock, since the workers' own may differ.
    seen_at_s: Mapped[float]


class LooseBlob(Base):
    """A blob that is about to get its row, or has lost it. It is listed so that a crash cannot leave it behind."""

    __tablename__ = "loose_blobs"
    name: Mapped[str] = mapped_column(primary_key=True)
    # When its writer began. It is empty where the blob has lost its row.
    written_at: Mapped[datetime | None]


class Setting(Row):
    """A site's choices. Rows are only added."""

    __tablename__ = "settings"
    name: Mapped[str] = mapped_column(index=True)
    value: Mapped[dict[str, Any]]


class PartOfRun(Row):
    """A table whose rows belong to a run."""

    __abstract__ = True
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True, sort_order=-1)


class Mark(PartOfRun):
    """A vertebra as it was marked for a run. The columns are the fields of a Box."""

    __tablename__ = "marks"
    frame: Mapped[int]
    level: Mapped[str]
    x_px: Mapped[float]
    y_px: Mapped[float]
    width_px: Mapped[float]
    height_px: Mapped[float]
    angle_deg: Mapped[float]
    corners_px: Mapped[list[float] | None]
    is_outline: Mapped[bool] = mapped_column(server_default=false())
    source: Mapped[str] = mapped_column(server_default="reader")
    confidence: Mapped[float | None]
    level_certain: Mapped[bool] = mapped_column(server_default=true())
    landmarks_px: Mapped[list[Any] | None] = mapped_column(JSON)


class RunFile(PartOfRun):
    """One of a run's files."""

    __tablename__ = "run_files"
    name: Mapped[str]
    blob: Mapped[str] = mapped_column(index=True)


class FurtherResult(PartOfRun):
    """A row of results of a kind of study that a plug-in adds, and that so has no table of its own."""

    __tablename__ = "further_results"
    name: Mapped[str]
    cells: Mapped[dict[str, Any]]
