# A department's server. docs/deployment.md says what to put beside this file.
name: spinetrace

x-spinetrace: &spinetrace
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    SPINETRACE_DATABASE_URL: postgresql://spinetrace@postgres/spinetrace
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    SPINETRACE_IMPORT_FOLDER: /inbox
    SPINETRACE_PACS_URL: ${SPINETRACE_PACS_URL:-}
    SPINETRACE_SEND_TO: ${SPINETRACE_SEND_TO:-}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: spinetrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    volumes:
      - rows:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U spinetrace
      interval: 5s

  dashboard:
    <<: *spinetrace
    command: serve --address 0.0.0.0 --no-worker
    # For the proxy on this host, which adds HTTPS.
    ports:
      - 127.0.0.1:8501:8501
    secrets:
      - source: sign-in
        target: /data/sign-in.toml
    volumes:
      - blobs:/blobs
      - ./inbox:/inbox:ro

  worker:
    <<: *spinetrace
    command: worker --threads 2
    deploy:
      replicas: 2
    volumes:
      - blobs:/blobs

  port:
    <<: *spinetrace
    profiles: [dicom]
    command: receive --cohort "${DICOM_COHORT:-Default}" --address 0.0.0.0 --allow ${DICOM_SENDERS:-127.0.0.1}
    ports:
      - 11112:11112
    volumes:
      - blobs:/blobs
      - received:/data

secrets:
  sign-in:
    file: sign-in.toml

volumes:
  rows:
  blobs:
  received:
