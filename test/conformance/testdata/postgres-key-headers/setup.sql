CREATE TABLE t (id numeric(6,2), name text, day date, ok boolean, hidden int, raw bytea, f float8, v numeric, n int, PRIMARY KEY (id, name, day, ok, hidden, raw, f, v));
CREATE TABLE r (a int, b text, c int);
ALTER TABLE r REPLICA IDENTITY FULL;
INSERT INTO r VALUES (1, NULL, 3);
