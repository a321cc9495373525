CREATE TABLE t (
  id int PRIMARY KEY,
  a numeric,
  b numeric(5,2),
  c money
);
