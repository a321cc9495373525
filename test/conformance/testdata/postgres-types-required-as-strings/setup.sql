CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE EXTENSION isn;
CREATE TABLE t (
  id int PRIMARY KEY,
  c_numeric numeric NOT NULL,
  c_numeric_5 numeric(5) NOT NULL,
  c_numeric_5_2 numeric(5,2) NOT NULL,
  c_numeric_2_5 numeric(2,5) NOT NULL,
  c_money money NOT NULL,
  c_bytea bytea NOT NULL,
  c_date date NOT NULL,
  c_time time NOT NULL,
  c_time_2 time(2) NOT NULL,
  c_timetz timetz NOT NULL,
  c_timetz_2 timetz(2) NOT NULL,
  c_timestamp timestamp NOT NULL,
  c_timestamp_2 timestamp(2) NOT NULL,
  c_timestamp_0 timestamp(0) NOT NULL,
  c_timestamptz timestamptz NOT NULL,
  c_timestamptz_2 timestamptz(2) NOT NULL,
  c_timestamptz_0 timestamptz(0) NOT NULL,
  c_interval interval NOT NULL,
  c_pg_lsn pg_lsn NOT NULL,
  c_hstore hstore NOT NULL
);
INSERT INTO t VALUES (
  1, '1.50', '1', '1.5', '0.00012', '1.5', '\x01', '2020-01-02', '01:02:03.5', '01:02:03.5', '01:02:03.5+02',
  '01:02:03.5+02', '2020-01-02 01:02:03.5', '2020-01-02 01:02:03.5', '2020-01-02 01:02:03',
  '2020-01-02 01:02:03.5+00', '2020-01-02 01:02:03.5+00', '2020-01-02 01:02:03+00', '1 day', '1/2', 'a=>1'
);
