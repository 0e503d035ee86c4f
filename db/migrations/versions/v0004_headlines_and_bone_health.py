"""A run has a headline, a body has its fracture's details, and three cases that were told by their words are fields."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0004", "0003"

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
    op.add_column("studies", sa.Column("completed_by_id", sa.Integer()))
    op.add_column("runs", sa.Column("headline", sa.String()))
    for name in ("contrast_phase", "kernel", "genant_reason", "variant"):
        op.add_column("vertebra_results", sa.Column(name, sa.String()))
    for name in ("kvp", "slice_mm", "height_loss_pct", "height_loss_error_pct", "axial_rotation_deg"):
        op.add_column("vertebra_results", sa.Column(name, sa.Double()))
    op.execute(HEADLINES_OF_EARLIER_RUNS)
