# The service, two workers and PostgreSQL. Put POSTGRES_PASSWORD, PT2CHECK_TOKENS and any other setting in `.env`.
x-pt2check: &pt2check
  build:
    context: .
    args:
      TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
  env_file:
    - path: .env
      required: false
  environment:
    PT2CHECK_DATABASE_URL: postgresql://pt2check@postgres/pt2check
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    PT2CHECK_TOKENS: ${PT2CHECK_TOKENS:?set PT2CHECK_TOKENS}
    PT2CHECK_PUBLIC_URL: ${PT2CHECK_PUBLIC_URL:-http://localhost:8000}
  # Workers read the uploads of `POST /v1/jobs` from here.
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 5m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  service:
    <<: *pt2check
    command: [serve, --host, 0.0.0.0, --no-jobs]
    ports:
      - "8000:8000"

  worker:
    <<: *pt2check
    command: [worker]
    # The image's health check asks the HTTP server, and a worker has none.
    healthcheck:
      disable: true
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: pt2check
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pt2check]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  data:
  postgres:
