CREATE TABLE t (
  id int PRIMARY KEY,
  c_date date NOT NULL,
  c_time time NOT NULL,
  c_timetz timetz NOT NULL,
  c_timestamp timestamp NOT NULL,
  c_timestamp_2 timestamp(2) NOT NULL,
  c_timestamptz timestamptz NOT NULL,
  c_interval interval NOT NULL,
  c_interval_2 interval(2) NOT NULL,
  c_interval_day_to_second interval day to second NOT NULL,
  c_interval_year interval year NOT NULL
);
INSERT INTO t VALUES (
  1, '2020-01-02', '01:02:03.5', '01:02:03.5+02', '2020-01-02 01:02:03.5', '2020-01-02 01:02:03.5',
  '2020-01-02 01:02:03.5+00', '1 day', '1 day', '1 day', '1 year'
);
