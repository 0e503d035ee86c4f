"""An angle can be of one film among several, in that film's posture, and the DICOM port lists what it receives."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"


def upgrade() -> None:
    op.add_column("angle_results", sa.Column("frame", sa.Integer()))
    op.add_column("angle_results", sa.Column("posture", sa.String()))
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
