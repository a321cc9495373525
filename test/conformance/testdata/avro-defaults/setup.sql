CREATE EXTENSION hstore;
CREATE TABLE t (id serial PRIMARY KEY, a smallint DEFAULT 7, b real DEFAULT 1.5, c float8 NOT NULL DEFAULT 1e10, d text DEFAULT 'é"',
  e date DEFAULT '2026-08-01', f time(3), g timestamp(3), h numeric, i numeric, j hstore, k point, l int[], m bit(12));
INSERT INTO t (f, g, h, i, j, k, l, m) VALUES ('01:02:03.5', '2026-08-01 12:00:00.5', 1.5, -2, 'a=>1', '(1,2)', '{1,NULL}', B'101010101010');
