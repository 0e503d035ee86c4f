"""An angle can be of one film among several, in that film's posture."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"


def upgrade() -> None:
    op.add_column("angle_results", sa.Column("frame", sa.Integer()))
    op.add_column("angle_results", sa.Column("posture", sa.String()))
