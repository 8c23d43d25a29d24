# docs/deployment.md says how to start this, and how to make the .env that it needs.
name: reid

x-reid: &reid
  build:
    context: .
    dockerfile: docker/Dockerfile
  environment:
    REID_DATABASE_URL: postgresql://reid@database/reid
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env to a long random text}
    REID_RESEARCH_WEIGHTS: ${REID_RESEARCH_WEIGHTS:-}
  volumes:
    - data:/data
    - weights:/weights
  depends_on:
    database:
      condition: service_healthy
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: reid
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    shm_size: 256m
    healthcheck:
      # Over TCP, since the server that sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reid]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  api:
    <<: *reid
    command: [reid, serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:${REID_PORT:-8000}:8000

  worker:
    <<: *reid
    command: [reid, worker]
    healthcheck:
      disable: true # It serves nothing, and exits if it fails.

volumes:
  database:
  data:
  weights:
