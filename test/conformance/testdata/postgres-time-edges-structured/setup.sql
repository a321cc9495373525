CREATE TABLE t (
  id int PRIMARY KEY,
  a date,
  b time,
  c time(3),
  d timetz,
  e timestamp,
  f timestamp(3),
  g timestamptz,
  h timestamptz(2),
  i interval
);
