CREATE TABLE t (
  id int PRIMARY KEY,
  a numeric NOT NULL DEFAULT 1.50,
  b numeric NOT NULL DEFAULT random(),
  c numeric(5,2) NOT NULL DEFAULT 1,
  d date NOT NULL DEFAULT '2020-01-02',
  e time NOT NULL DEFAULT '01:02',
  f timestamp NOT NULL DEFAULT now(),
  g interval NOT NULL DEFAULT '1 year 2.5 seconds'
);
INSERT INTO t (id, b, f) VALUES (1, 2, '2020-01-02');
