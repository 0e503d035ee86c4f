"""An angle can be of one film among several, the DICOM port lists what it receives, and a run has a headline."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"

HEADLINES_OF_EARLIER_RUNS = """
UPDATE runs SET headline = COALESCE(
    (SELECT MIN(segment || ': ' || reason) FROM segment_results WHERE run_id = runs.id AND finding = 'exceeds'),
    (
        SELECT MIN(upper_level || ' to ' || lower_level || ': ' || reason)
        FROM angle_results WHERE run_id = runs.id AND finding = 'abnormal'
    )
) WHERE finding = 'flagged'
"""


def upgrade() -> None:
    op.add_column("runs", sa.Column("needs_marks", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("segment_results", sa.Column("near_limit", sa.Boolean()))
    op.add_column("angle_results", sa.Column("frame", sa.Integer()))
    op.add_column("angle_results", sa.Column("posture", sa.String()))
    op.add_column("studies", sa.Column("completed_by_id", sa.Integer()))
    op.add_column("runs", sa.Column("headline", sa.String()))
    for name in ("contrast_phase", "kernel", "genant_reason", "variant"):
        op.add_column("vertebra_results", sa.Column(name, sa.String()))
    for name in ("kvp", "slice_mm", "height_loss_pct", "height_loss_error_pct", "axial_rotation_deg"):
        op.add_column("vertebra_results", sa.Column(name, sa.Double()))
    op.execute(HEADLINES_OF_EARLIER_RUNS)
    op.create_table(
        "arrivals",
        *(sa.Column(name, sa.String(), nullable=False) for name in ("key", "sender", "message")),
        sa.Column("patient", sa.String()),
        sa.Column("image_count", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer()),
        sa.Column("filed_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_arrivals"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_arrivals_study_id"),
    )
    op.create_index("ix_arrivals_study_id", "arrivals", ["study_id"])
    op.create_index("ix_arrivals_filed_at", "arrivals", ["filed_at"])
