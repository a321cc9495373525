# Five sources, Kafka, ClickHouse and Rowtide, for trying things out on one machine. See docs/install.md.
name: rowtide

x-password: &password ${ROWTIDE_PASSWORD:?put ROWTIDE_PASSWORD, of six or more letters and digits, in the file .env}

x-patience: &patience
  interval: 5s
  timeout: 20s
  retries: 60

services:
  rowtide:
    build: ../..
    command:
      - serve
      - /etc/rowtide/worker.properties
      - /connectors/postgres.json
      - /connectors/mysql.json
      - /connectors/mariadb.json
      - /connectors/mongodb.json
      - /connectors/couchbase.json
      - /connectors/clickhouse.json
      - /connectors/orders-replica.json
    environment:
      ROWTIDE_BOOTSTRAP_SERVERS: kafka:19092
      ROWTIDE_PASSWORD: *password
      ROWTIDE_URL: http://admin:${ROWTIDE_PASSWORD:-}@127.0.0.1:8083
    ports: ["127.0.0.1:8083:8083"]
    volumes:
      - ./connectors:/connectors:ro
      - rowtide:/var/lib/rowtide
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    depends_on:
      kafka: {condition: service_healthy}
      clickhouse: {condition: service_healthy}
      postgres: {condition: service_healthy}
      mysql: {condition: service_healthy}
      mariadb: {condition: service_healthy}
      mongodb-init: {condition: service_completed_successfully}
      couchbase-init: {condition: service_completed_successfully}

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *patience
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/19092"]

  clickhouse:
    image: clickhouse/clickhouse-server:26.3
    environment:
      CLICKHOUSE_USER: rowtide
      CLICKHOUSE_PASSWORD: *password
    ports: ["127.0.0.1:8123:8123", "127.0.0.1:9000:9000"]
    volumes: ["clickhouse:/var/lib/clickhouse"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]

  # The next three run their seeds on a server that has no TCP port, so each health check uses TCP.
  postgres:
    image: postgres:18
    command: [postgres, -c, wal_level=logical, -c, max_slot_wal_keep_size=4GB]
    environment:
      POSTGRES_USER: rowtide
      POSTGRES_PASSWORD: *password
      POSTGRES_DB: demo
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - ../../internal/demo/schema.sql:/docker-entrypoint-initdb.d/demo.sql:ro
      - ./seeds/postgres.sql:/docker-entrypoint-initdb.d/replica.sql:ro
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rowtide, --dbname=demo]

  mysql:
    image: mysql:8.4
    command: [--gtid-mode=ON, --enforce-gtid-consistency=ON]
    environment:
      MYSQL_ROOT_PASSWORD: *password
      MYSQL_USER: rowtide
      MYSQL_PASSWORD: *password
      MYSQL_DATABASE: inventory
    ports: ["127.0.0.1:3306:3306"]
    volumes:
      - ./seeds/mysql.sql:/docker-entrypoint-initdb.d/seed.sql:ro
      - mysql:/var/lib/mysql
    healthcheck:
      <<: *patience
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]

  mariadb:
    image: mariadb:10.11
    command: [--server-id=1, --log-bin=binlog, --binlog-format=ROW]
    environment:
      MARIADB_ROOT_PASSWORD: *password
      MARIADB_USER: rowtide
      MARIADB_PASSWORD: *password
      MARIADB_DATABASE: billing
    ports: ["127.0.0.1:3307:3306"]
    volumes:
      - ./seeds/mariadb.sql:/docker-entrypoint-initdb.d/seed.sql:ro
      - mariadb:/var/lib/mysql
    healthcheck:
      <<: *patience
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]

  mongodb:
    image: &mongodb mongo:8.0
    command: [--replSet, rs0, --bind_ip_all]
    ports: ["127.0.0.1:27017:27017"]
    volumes: ["mongodb:/data/db"]
    healthcheck:
      <<: *patience
      test: [CMD, mongosh, --quiet, --eval, "db.hello()"]

  mongodb-init:
    image: *mongodb
    entrypoint: [mongosh, --quiet, "mongodb://mongodb:27017/?directConnection=true", /seeds/mongodb.js]
    working_dir: /seeds
    volumes: ["./seeds:/seeds:ro"]
    depends_on:
      mongodb: {condition: service_healthy}

  couchbase:
    image: &couchbase couchbase:community-7.6.2
    ports: ["127.0.0.1:8091:8091", "127.0.0.1:8093:8093", "127.0.0.1:11210:11210"]
    volumes: ["couchbase:/opt/couchbase/var"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, --output, /dev/null, "http://127.0.0.1:8091/ui/index.html"]

  couchbase-init:
    image: *couchbase
    entrypoint: [sh, /seeds/couchbase.sh]
    working_dir: /seeds
    environment:
      ROWTIDE_PASSWORD: *password
    volumes: ["./seeds:/seeds:ro"]
    depends_on:
      couchbase: {condition: service_healthy}

volumes:
  rowtide:
  kafka:
  clickhouse:
  postgres:
  mysql:
  mariadb:
  mongodb:
  couchbase:
