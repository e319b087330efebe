# Written by `make compose-files`; see docs/deployment.md.
#
#   docker compose -f deploy/subchannels.yml up
#   docker compose -f deploy/subchannels.yml --profile monitoring up
#   FOGRAN_OPTIONS="--seed 1" FOGRAN_PORT=8001 docker compose -f deploy/subchannels.yml up
name: fogran-subchannels
x-service: &service
  image: ${COMPOSE_PROJECT_NAME:-fogran}-node
  pull_policy: never
  init: true
  restart: on-failure
  stop_grace_period: 1s
  environment:
  - OPENBLAS_CORETYPE
  - OPENBLAS_L2_SIZE
  cap_drop:
  - ALL
  security_opt:
  - no-new-privileges
  healthcheck:
    test:
    - CMD
    - python
    - -ISc
    - 'import socket; s = socket.create_connection((''127.0.0.1'', 8000)); s.send(b''GET
      /healthz HTTP/1.0\nHost: localhost\n\n''); assert b'' 200 '' in s.recv(15)'
    interval: 10s
    timeout: 10s
    start_period: 180s
services:
  console:
    <<: *service
    command: serve console --bind 0.0.0.0 --port 8000 --private-network --emulator
      http://emulator:8000
    ports:
    - 127.0.0.1:${FOGRAN_PORT:-8000}:8000
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE_IMAGE: ${FOGRAN_BASE_IMAGE:-python:3.11-slim}
        TORCH_INDEX: ${FOGRAN_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}
    pull_policy: build
  emulator:
    <<: *service
    command: serve emulator --bind 0.0.0.0 --port 8000 --private-network --control-port
      5555 --cloud http://cloud:8000 --stay --runs /runs ${FOGRAN_SCENARIO:-qtran-5x5}
      ${FOGRAN_OPTIONS:-}
    depends_on:
    - cloud
    - ue-0
    - ue-1
    - ue-2
    - ue-3
    - ue-4
    - station
    restart: on-failure:10
    stop_grace_period: 20s
    volumes:
    - runs:/runs
  cloud:
    <<: *service
    command: serve cloud --bind 0.0.0.0 --port 8000 --private-network
  ue-0:
    <<: *service
    command: serve ue --bind 0.0.0.0 --port 8000 --private-network --name ue-0 --emulator
      tcp://emulator:5555 --mesh-port 5556
  ue-1:
    <<: *service
    command: serve ue --bind 0.0.0.0 --port 8000 --private-network --name ue-1 --emulator
      tcp://emulator:5555 --mesh-port 5556
  ue-2:
    <<: *service
    command: serve ue --bind 0.0.0.0 --port 8000 --private-network --name ue-2 --emulator
      tcp://emulator:5555 --mesh-port 5556
  ue-3:
    <<: *service
    command: serve ue --bind 0.0.0.0 --port 8000 --private-network --name ue-3 --emulator
      tcp://emulator:5555 --mesh-port 5556
  ue-4:
    <<: *service
    command: serve ue --bind 0.0.0.0 --port 8000 --private-network --name ue-4 --emulator
      tcp://emulator:5555 --mesh-port 5556
  station:
    <<: *service
    command: serve station --bind 0.0.0.0 --port 8000 --private-network --name station
      --emulator tcp://emulator:5555 --mesh-port 5556
  prometheus:
    profiles:
    - monitoring
    image: prom/prometheus:v3.5.0
    volumes:
    - ../deploy/prometheus/subchannels.yml:/etc/prometheus/prometheus.yml:ro
    - prometheus:/prometheus
  grafana:
    profiles:
    - monitoring
    image: grafana/grafana:12.1.0
    ports:
    - 127.0.0.1:${FOGRAN_GRAFANA_PORT:-3000}:3000
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: 'true'
      GF_AUTH_DISABLE_LOGIN_FORM: 'true'
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/fogran.json
    volumes:
    - ../deploy/grafana:/etc/grafana/provisioning:ro
volumes:
  runs: {}
  prometheus: {}
