CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE EXTENSION isn;
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (a int, b text);
CREATE TABLE t (
  id int PRIMARY KEY,
  n int,
  c_text text STORAGE EXTERNAL,
  c_bytea bytea STORAGE EXTERNAL,
  c_json json STORAGE EXTERNAL,
  c_xml xml STORAGE EXTERNAL,
  c_citext citext STORAGE EXTERNAL,
  c_hstore hstore STORAGE EXTERNAL,
  c_ltree ltree STORAGE EXTERNAL,
  c_tsvector tsvector STORAGE EXTERNAL,
  c_pair pair STORAGE EXTERNAL,
  c_int8_array int8[] STORAGE EXTERNAL,
  c_date_array date[] STORAGE EXTERNAL,
  c_uuid_array uuid[] STORAGE EXTERNAL,
  c_bytea_array bytea[] STORAGE EXTERNAL,
  c_varchar_3_array varchar(3)[] STORAGE EXTERNAL,
  c_jsonb_array jsonb[] STORAGE EXTERNAL
);
INSERT INTO t VALUES (
  1, 0, repeat('a', 3000), repeat('a', 3000)::bytea, to_json(repeat('a', 3000)), repeat('a', 3000)::xml,
  repeat('a', 3000), hstore('a',repeat('a', 3000)), (repeat('abcdefg.',400)||'a')::ltree,
  (SELECT string_agg(md5(g::text),' ') FROM generate_series(1,80) g)::tsvector, ROW(1,repeat('a', 3000)),
  array_fill(1::int8, ARRAY[1200]), array_fill('2020-01-01'::date, ARRAY[1200]),
  array_fill('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, ARRAY[1200]), array_fill('a'::bytea, ARRAY[1200]),
  array_fill('a'::text, ARRAY[1200]), array_fill('1'::jsonb, ARRAY[1200])
);
