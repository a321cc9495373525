CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE EXTENSION isn;
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (a int, b text);
CREATE TABLE t (
  id int PRIMARY KEY,
  n int,
  c_text text STORAGE EXTERNAL,
  c_bytea bytea STORAGE EXTERNAL,
  c_hstore hstore STORAGE EXTERNAL,
  c_pair pair STORAGE EXTERNAL,
  c_numeric numeric STORAGE EXTERNAL
);
INSERT INTO t VALUES (
  1, 0, repeat('a', 3000), repeat('a', 3000)::bytea, hstore('a',repeat('a', 3000)), ROW(1,repeat('a', 3000)),
  repeat('1',5000)::numeric
);
