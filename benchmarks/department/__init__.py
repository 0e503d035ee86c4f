"""Many workers and users on one store, on SQLite and on Postgres."""
