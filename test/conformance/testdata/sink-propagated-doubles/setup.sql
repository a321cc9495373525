CREATE TABLE t (
  id int,
  c_numeric_5_2 numeric(5,2),
  c_numeric numeric,
  c_money money,
  c_interval interval,
  PRIMARY KEY (id)
);
INSERT INTO t VALUES (
  1,
  1.25,
  1.5,
  NULL,
  '3 hours'
);
