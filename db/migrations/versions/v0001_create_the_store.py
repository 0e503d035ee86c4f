"""Create the store."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cohorts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cohorts")),
        sa.UniqueConstraint("name", name=op.f("uq_cohorts_name")),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=True),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events")),
    )
    with op.batch_alter_table("events", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_events_study_id"), ["study_id"], unique=False)

    op.create_table(
        "patients",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("code", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_patients")),
        sa.UniqueConstraint("code", name=op.f("uq_patients_code")),
    )
    op.create_table(
        "settings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_settings")),
    )
    with op.batch_alter_table("settings", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_settings_name"), ["name"], unique=False)

    op.create_table(
        "studies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("patient_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("blob", sa.String(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("pages", sa.Integer(), nullable=False),
        sa.Column("rows", sa.Integer(), nullable=False),
        sa.Column("columns", sa.Integer(), nullable=False),
        sa.Column("pixel_mm", sa.Double(), nullable=True),
        sa.Column("calibration_source", sa.String(), nullable=True),
        sa.Column("visit_date", sa.Date(), nullable=True),
        sa.Column("given", sa.JSON(), nullable=False),
        sa.Column("header", sa.JSON(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("imported_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["patient_id"], ["patients.id"], name=op.f("fk_studies_patient_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_studies")),
        sa.UniqueConstraint("digest", name=op.f("uq_studies_digest")),
    )
    with op.batch_alter_table("studies", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_studies_patient_id"), ["patient_id"], unique=False)

    op.create_table(
        "cohort_studies",
        sa.Column("cohort_id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["cohort_id"], ["cohorts.id"], name=op.f("fk_cohort_studies_cohort_id")),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_cohort_studies_study_id")),
        sa.PrimaryKeyConstraint("cohort_id", "study_id", name=op.f("pk_cohort_studies")),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.Integer(), nullable=True),
        sa.Column("amends_id", sa.Integer(), nullable=True),
        sa.Column("change", sa.String(), nullable=False),
        sa.Column("request", sa.String(), nullable=True),
        sa.Column("input_digest", sa.String(), nullable=False),
        sa.Column("parameters", sa.JSON(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("worker", sa.String(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("message", sa.String(), nullable=True),
        sa.Column("finding", sa.String(), nullable=True),
        sa.Column("model_version", sa.String(), nullable=True),
        sa.Column("pixel_mm", sa.Double(), nullable=True),
        sa.Column("calibration_source", sa.String(), nullable=True),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["amends_id"], ["runs.id"], name=op.f("fk_runs_amends_id")),
        sa.ForeignKeyConstraint(["parent_id"], ["runs.id"], name=op.f("fk_runs_parent_id")),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_runs_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    with op.batch_alter_table("runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_runs_status"), ["status"], unique=False)
        batch_op.create_index(batch_op.f("ix_runs_study_id"), ["study_id"], unique=False)

    op.create_table(
        "angle_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("plane", sa.String(), nullable=False),
        sa.Column("region", sa.String(), nullable=True),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("upper_level", sa.String(), nullable=False),
        sa.Column("lower_level", sa.String(), nullable=False),
        sa.Column("apex_level", sa.String(), nullable=True),
        sa.Column("side", sa.String(), nullable=True),
        sa.Column("angle_deg", sa.Double(), nullable=False),
        sa.Column("at_least", sa.Boolean(), nullable=False),
        sa.Column("finding", sa.String(), nullable=False),
        sa.Column("uncertainty_deg", sa.Double(), nullable=True),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("r_squared", sa.Double(), nullable=True),
        sa.Column("rmse_mm", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_angle_results_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_angle_results")),
    )
    with op.batch_alter_table("angle_results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_angle_results_run_id"), ["run_id"], unique=False)

    op.create_table(
        "error_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("level", sa.String(), nullable=False),
        sa.Column("x_mean_px", sa.Double(), nullable=True),
        sa.Column("x_variance_px2", sa.Double(), nullable=True),
        sa.Column("x_rms_px", sa.Double(), nullable=True),
        sa.Column("y_mean_px", sa.Double(), nullable=True),
        sa.Column("y_variance_px2", sa.Double(), nullable=True),
        sa.Column("y_rms_px", sa.Double(), nullable=True),
        sa.Column("angle_mean_deg", sa.Double(), nullable=True),
        sa.Column("angle_variance_deg2", sa.Double(), nullable=True),
        sa.Column("angle_rms_deg", sa.Double(), nullable=True),
        sa.Column("frames", sa.Integer(), nullable=False),
        sa.Column("frames_lost", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_error_results_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_error_results")),
    )
    with op.batch_alter_table("error_results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_error_results_run_id"), ["run_id"], unique=False)

    op.create_table(
        "marks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("frame", sa.Integer(), nullable=False),
        sa.Column("level", sa.String(), nullable=False),
        sa.Column("x_px", sa.Double(), nullable=False),
        sa.Column("y_px", sa.Double(), nullable=False),
        sa.Column("width_px", sa.Double(), nullable=False),
        sa.Column("height_px", sa.Double(), nullable=False),
        sa.Column("angle_deg", sa.Double(), nullable=False),
        sa.Column("corners_px", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_marks_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_marks")),
    )
    with op.batch_alter_table("marks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_marks_run_id"), ["run_id"], unique=False)

    op.create_table(
        "measure_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("segment", sa.String(), nullable=False),
        sa.Column("corners_marked", sa.Boolean(), nullable=False),
        sa.Column("flexion_deg", sa.Double(), nullable=True),
        sa.Column("extension_deg", sa.Double(), nullable=True),
        sa.Column("disc_height_mm", sa.Double(), nullable=True),
        sa.Column("disc_height_pct", sa.Double(), nullable=True),
        sa.Column("disc_front_mm", sa.Double(), nullable=True),
        sa.Column("disc_back_mm", sa.Double(), nullable=True),
        sa.Column("slip_pct", sa.Double(), nullable=True),
        sa.Column("slip_grade", sa.String(), nullable=True),
        sa.Column("centre_forward_pct", sa.Double(), nullable=True),
        sa.Column("centre_up_pct", sa.Double(), nullable=True),
        sa.Column("centre_sd_pct", sa.Double(), nullable=True),
        sa.Column("translation_mm_per_deg", sa.Double(), nullable=True),
        sa.Column("translation_pct_per_deg", sa.Double(), nullable=True),
        sa.Column("laxity", sa.Double(), nullable=True),
        sa.Column("laxity_sd", sa.Double(), nullable=True),
        sa.Column("share_pct", sa.Double(), nullable=True),
        sa.Column("sharing_inequality", sa.Double(), nullable=True),
        sa.Column("sharing_variability", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_measure_results_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_measure_results")),
    )
    with op.batch_alter_table("measure_results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_measure_results_run_id"), ["run_id"], unique=False)

    op.create_table(
        "run_files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("blob", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_run_files_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_run_files")),
    )
    with op.batch_alter_table("run_files", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_run_files_run_id"), ["run_id"], unique=False)

    op.create_table(
        "segment_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("segment", sa.String(), nullable=False),
        sa.Column("rotation_range_deg", sa.Double(), nullable=True),
        sa.Column("translation_range_mm", sa.Double(), nullable=True),
        sa.Column("translation_range_pct", sa.Double(), nullable=True),
        sa.Column("finding", sa.String(), nullable=False),
        sa.Column("criteria", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("tracked_pct", sa.Double(), nullable=False),
        sa.Column("rotation_sd_deg", sa.Double(), nullable=True),
        sa.Column("translation_sd_mm", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_segment_results_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_segment_results")),
    )
    with op.batch_alter_table("segment_results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_segment_results_run_id"), ["run_id"], unique=False)

    op.create_table(
        "signatures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("signer", sa.String(), nullable=False),
        sa.Column("notes", sa.String(), nullable=False),
        sa.Column("signed_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_signatures_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_signatures")),
        sa.UniqueConstraint("run_id", name=op.f("uq_signatures_run_id")),
    )
    op.create_table(
        "vertebra_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("level", sa.String(), nullable=False),
        sa.Column("x_mm", sa.Double(), nullable=False),
        sa.Column("y_mm", sa.Double(), nullable=False),
        sa.Column("z_mm", sa.Double(), nullable=False),
        sa.Column("level_certain", sa.Boolean(), nullable=False),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.Column("front_height_mm", sa.Double(), nullable=True),
        sa.Column("middle_height_mm", sa.Double(), nullable=True),
        sa.Column("back_height_mm", sa.Double(), nullable=True),
        sa.Column("genant_grade", sa.Integer(), nullable=True),
        sa.Column("genant_type", sa.String(), nullable=True),
        sa.Column("trabecular_hu", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_vertebra_results_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_vertebra_results")),
    )
    with op.batch_alter_table("vertebra_results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_vertebra_results_run_id"), ["run_id"], unique=False)

    _keep_for_good("events", "signatures")


def _keep_for_good(*tables: str) -> None:
    if op.get_context().dialect.name == "sqlite":
        for table in tables:
            for verb in ("UPDATE", "DELETE"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{verb.lower()} BEFORE {verb} ON {table} BEGIN SELECT "
                    "RAISE(ABORT, 'append-only'); END"
                )
        return
    op.execute("CREATE FUNCTION append_only() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'append-only'; END $$")
    for table in tables:
        op.execute(
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION append_only()"
        )
