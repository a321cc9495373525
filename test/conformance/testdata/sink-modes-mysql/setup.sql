CREATE EXTENSION hstore;
CREATE TABLE modes (
  id int,
  c_numeric_5_2 numeric(5,2),
  c_money money,
  c_bytea bytea,
  c_date date,
  c_time time,
  c_time_0 time(0),
  c_time_2 time(2),
  c_timestamp timestamp,
  c_timestamp_0 timestamp(0),
  c_timestamp_2 timestamp(2),
  c_timestamptz timestamptz,
  c_timestamptz_2 timestamptz(2),
  c_interval interval,
  c_hstore hstore,
  PRIMARY KEY (id)
);
INSERT INTO modes VALUES (
  1,
  1.25,
  1.25,
  '\x01',
  '2026-08-01',
  '12:34:56.789',
  '12:34:56',
  '12:34:56.78',
  '2026-08-01 12:34:56.789',
  '2026-08-01 12:34:56',
  '2026-08-01 12:34:56.78',
  '2026-08-01 12:34:56.789+02',
  '2026-08-01 12:34:56.78+02',
  '3 hours 4 seconds',
  'a=>b'
);
