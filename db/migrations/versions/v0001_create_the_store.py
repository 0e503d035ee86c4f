"""Create the store."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accesses",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_accesses"),
    )
    op.create_table(
        "cohorts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_cohorts"),
        sa.UniqueConstraint("name", name="uq_cohorts_name"),
    )
    op.create_table(
        "doomed_blobs",
        sa.Column("name", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_doomed_blobs"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=True),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index("ix_events_study_id", "events", ["study_id"])
    op.create_table(
        "members",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_members"),
        sa.UniqueConstraint("subject", name="uq_members_subject"),
    )
    op.create_table(
        "patients",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("code", sa.String(), nullable=False),
        sa.Column("issuer", sa.String(), nullable=False),
        sa.Column("pseudonym", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_patients"),
        sa.UniqueConstraint("code", "issuer", name="uq_patients_code"),
        sa.UniqueConstraint("pseudonym", name="uq_patients_pseudonym"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "settings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_settings"),
    )
    op.create_index("ix_settings_name", "settings", ["name"])
    op.create_table(
        "workers",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("device", sa.String(), nullable=False),
        sa.Column("serves_queue", sa.Boolean(), nullable=False),
        sa.Column("seen_at_s", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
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
        sa.Column("repeats", sa.JSON(), nullable=False),
        sa.Column("masks", sa.JSON(), nullable=False),
        sa.Column("imported_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["patient_id"], ["patients.id"], name="fk_studies_patient_id"),
        sa.PrimaryKeyConstraint("id", name="pk_studies"),
        sa.UniqueConstraint("digest", name="uq_studies_digest"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_studies_patient_id", "studies", ["patient_id"])
    op.create_table(
        "cohort_studies",
        sa.Column("cohort_id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["cohort_id"], ["cohorts.id"], name="fk_cohort_studies_cohort_id"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_cohort_studies_study_id"),
        sa.PrimaryKeyConstraint("cohort_id", "study_id", name="pk_cohort_studies"),
    )
    op.create_index("ix_cohort_studies_study_id", "cohort_studies", ["study_id"])
    op.create_table(
        "covariates",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_covariates_study_id"),
        sa.PrimaryKeyConstraint("study_id", "name", name="pk_covariates"),
    )
    op.create_table(
        "receipts",
        sa.Column("fingerprint", sa.String(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_receipts_study_id"),
        sa.PrimaryKeyConstraint("fingerprint", name="pk_receipts"),
    )
    op.create_index("ix_receipts_study_id", "receipts", ["study_id"])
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
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("comparison", sa.Boolean(), nullable=False),
        sa.Column("batch", sa.String(), nullable=True),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("interruptions", sa.Integer(), nullable=False),
        sa.Column("worker", sa.String(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("message", sa.String(), nullable=True),
        sa.Column("finding", sa.String(), nullable=True),
        sa.Column("model_version", sa.String(), nullable=True),
        sa.Column("pixel_mm", sa.Double(), nullable=True),
        sa.Column("calibration_source", sa.String(), nullable=True),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["amends_id"], ["runs.id"], name="fk_runs_amends_id"),
        sa.ForeignKeyConstraint(["parent_id"], ["runs.id"], name="fk_runs_parent_id"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_runs_study_id"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_amends_id", "runs", ["amends_id"])
    op.create_index("ix_runs_batch", "runs", ["batch"])
    op.create_index("ix_runs_parent_id", "runs", ["parent_id"])
    op.create_index("ix_runs_status", "runs", ["status"])
    op.create_index("ix_runs_study_id", "runs", ["study_id"])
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
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_angle_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_angle_results"),
    )
    op.create_index("ix_angle_results_run_id", "angle_results", ["run_id"])
    op.create_table(
        "detection_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("bodies", sa.Integer(), nullable=False),
        sa.Column("found", sa.Integer(), nullable=False),
        sa.Column("false_bodies", sa.Integer(), nullable=False),
        sa.Column("centre_error_mm", sa.Double(), nullable=True),
        sa.Column("r_squared", sa.Double(), nullable=True),
        sa.Column("rmse_mm", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_detection_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_detection_results"),
    )
    op.create_index("ix_detection_results_run_id", "detection_results", ["run_id"])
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
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_error_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_error_results"),
    )
    op.create_index("ix_error_results_run_id", "error_results", ["run_id"])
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
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_marks_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_marks"),
    )
    op.create_index("ix_marks_run_id", "marks", ["run_id"])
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
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_measure_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_measure_results"),
    )
    op.create_index("ix_measure_results_run_id", "measure_results", ["run_id"])
    op.create_table(
        "phase_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("segment", sa.String(), nullable=False),
        sa.Column("angle_deg", sa.LargeBinary(), nullable=False),
        sa.Column("translation_pct", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_phase_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_phase_results"),
    )
    op.create_index("ix_phase_results_run_id", "phase_results", ["run_id"])
    op.create_table(
        "run_files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("blob", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_run_files_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_run_files"),
    )
    op.create_index("ix_run_files_blob", "run_files", ["blob"])
    op.create_index("ix_run_files_run_id", "run_files", ["run_id"])
    op.create_table(
        "score_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("centre_rms_px", sa.Double(), nullable=True),
        sa.Column("angle_rms_deg", sa.Double(), nullable=True),
        sa.Column("segment_rms_deg", sa.Double(), nullable=True),
        sa.Column("segment_rms_pct", sa.Double(), nullable=True),
        sa.Column("lost_pct", sa.Double(), nullable=False),
        sa.Column("wrong_pct", sa.Double(), nullable=False),
        sa.Column("frames_per_s", sa.Double(), nullable=True),
        sa.Column("precision", sa.LargeBinary(), nullable=False),
        sa.Column("success", sa.LargeBinary(), nullable=False),
        sa.Column("error_over_time", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_score_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_score_results"),
    )
    op.create_index("ix_score_results_run_id", "score_results", ["run_id"])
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
        sa.Column("whole_movement", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_segment_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_segment_results"),
    )
    op.create_index("ix_segment_results_run_id", "segment_results", ["run_id"])
    op.create_table(
        "signatures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("signer", sa.String(), nullable=False),
        sa.Column("notes", sa.String(), nullable=False),
        sa.Column("signed_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_signatures_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_signatures"),
        sa.UniqueConstraint("run_id", name="uq_signatures_run_id"),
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
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_vertebra_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_vertebra_results"),
    )
    op.create_index("ix_vertebra_results_run_id", "vertebra_results", ["run_id"])
    op.create_table(
        "window_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("features", sa.String(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("on_body", sa.Integer(), nullable=False),
        sa.Column("off_body", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_window_results_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_window_results"),
    )
    op.create_index("ix_window_results_run_id", "window_results", ["run_id"])
    _guard_the_records()


def _guard_the_records() -> None:
    """The logs are append-only. So are signatures, until their study's deletion is logged."""
    kept = (
        "NOT EXISTS (SELECT 1 FROM events JOIN runs ON runs.study_id = events.study_id "
        "WHERE runs.id = OLD.run_id AND events.action = 'Deleted with its patient')"
    )
    sqlite = op.get_context().dialect.name == "sqlite"
    if not sqlite:
        op.execute(
            "CREATE FUNCTION append_only() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'append-only'; END $$"
        )
        op.execute(
            "CREATE FUNCTION keep_signature() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN IF {kept} THEN RAISE 'append-only'; END IF; RETURN OLD; END $$"
        )
    for table in ("events", "accesses", "signatures"):
        for verb in ("UPDATE", "DELETE") if sqlite else ("UPDATE", "DELETE", "TRUNCATE"):
            if (table, verb) == ("signatures", "DELETE"):
                when, call = f"WHEN {kept}", "FOR EACH ROW EXECUTE FUNCTION keep_signature()"
            else:
                when, call = "", "EXECUTE FUNCTION append_only()"
            body = f"{when} BEGIN SELECT RAISE(ABORT, 'append-only'); END" if sqlite else call
            op.execute(f"CREATE TRIGGER {table}_no_{verb.lower()} BEFORE {verb} ON {table} {body}")
