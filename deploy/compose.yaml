# A whole cluster on one Linux host. See docs/how-to/set-up-a-cluster.md.
# Every port is on loopback. Ontoscope shares the host's network, since the Dagster UI listens on nothing else.
name: ontoscope

x-s3-key: &s3-key
  AWS_ACCESS_KEY_ID: ontoscope
  AWS_SECRET_ACCESS_KEY: ${SECRET:?set SECRET to a long random word}

x-ontoscope: &ontoscope
  build: { context: .., dockerfile: deploy/Dockerfile }
  network_mode: host
  init: true
  restart: unless-stopped
  volumes: ["./ontoscope.toml:/home/ontoscope/ontoscope.toml:ro"]
  environment:
    <<: *s3-key
    POSTGRES_URL: postgresql://ontoscope:${SECRET}@127.0.0.1:5432/ontoscope
    REDIS_URL: redis://:${SECRET}@127.0.0.1:6379/0
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
    bucket: { condition: service_completed_successfully }

services:
  head:
    <<: *ontoscope
    command: [up]

  worker:
    <<: *ontoscope
    command: [worker]
    scale: 3

  bucket:
    <<: *ontoscope
    restart: on-failure
    depends_on: [s3]
    entrypoint: [python, -c]
    command:
      - |
        from pyarrow.fs import S3FileSystem
        server = {"endpoint_override": "http://127.0.0.1:8333", "region": "us-east-1"}
        S3FileSystem(**server, allow_bucket_creation=True).create_dir("ontoscope")

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment: { POSTGRES_USER: ontoscope, POSTGRES_PASSWORD: "${SECRET}" }
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1], interval: 2s, retries: 30 }

  redis:
    image: redis:7
    restart: unless-stopped
    command: [--requirepass, "${SECRET}"]
    ports: ["127.0.0.1:6379:6379"]

  s3:
    image: chrislusf/seaweedfs
    restart: unless-stopped
    command: [server, -s3, -master.telemetry=false]
    environment: *s3-key
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]

volumes:
  postgres:
  s3:
