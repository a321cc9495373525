CREATE TABLE t (id int PRIMARY KEY, a text, b numeric(5,2), c float8, d text[], e boolean);
INSERT INTO t VALUES (1, 'x', 1.5, 1e10, '{p,NULL}', true);
