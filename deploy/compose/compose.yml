# A stack to try Guardrail with. docs/deployment.md describes it.
name: guardrail

x-ours: &ours
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
    args: {EXTRAS: "${EXTRAS:-}"}
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9094
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9094
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]
      interval: 15s
      timeout: 30s
      start_period: 90s
    restart: unless-stopped

  worker:
    <<: *ours
    ports: ["127.0.0.1:8080:8080"]
    environment:
      # Everyone knows these defaults. Set your own before you send real traffic.
      GUARDRAIL_PSEUDONYM_SECRET: ${GUARDRAIL_PSEUDONYM_SECRET:-trial-pseudonym-secret}
      GUARDRAIL_HTTP_TOKEN: ${GUARDRAIL_HTTP_TOKEN:-trial-http-token}
      GUARDRAIL_REVIEW_TOKEN: ${GUARDRAIL_REVIEW_TOKEN:-trial-review-token}
    volumes:
      # The folder, since a file that an editor replaces would stay the old one in here.
      - ./worker:/etc/guardrail:ro
      - models:/home/guardrail/.cache
    tmpfs: [/tmp]
    stop_grace_period: 30s
    # The image asks /healthz, which passes before the topics exist.
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080);
          c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)
    depends_on:
      kafka: {condition: service_healthy}

  traffic:
    <<: *ours
    entrypoint: [python, /traffic.py]
    command: [--brokers, "kafka:19092"]
    volumes: ["./traffic.py:/traffic.py:ro"]
    healthcheck: {disable: true}
    # The worker creates the topics.
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../dashboards/prometheus:/etc/prometheus/rules:ro
      - prometheus:/prometheus
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.3.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone who reaches the port may look, and nobody can sign in.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/guardrail-traffic.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    volumes:
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../../dashboards/grafana:/etc/dashboards:ro
    restart: unless-stopped

volumes:
  kafka:
  models:
  prometheus:
