# PostgreSQL, one API-only daemon and any number of workers. docs/postgresql.md explains it.
name: anneald

x-anneald: &anneald
  build: ../..
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  depends_on:
    postgresql:
      condition: service_healthy
  # The same for all: the API settles each job's threads, and refuses what no worker could run.
  cpus: 2
  mem_limit: 4G

x-environment: &environment
  ANNEALD_DB: postgresql://anneald@postgresql/anneald
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  ANNEALD_TOKEN: ${ANNEALD_TOKEN:?choose a token for the clients}

services:
  postgresql:
    image: postgres:15
    restart: unless-stopped
    # Each daemon opens up to 7.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: anneald
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, anneald]
      interval: 2s
      retries: 30

  api:
    <<: *anneald
    environment:
      <<: *environment
      ANNEALD_WORKERS: 0
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *anneald
    environment: *environment
    deploy:
      replicas: 2

volumes:
  database:
