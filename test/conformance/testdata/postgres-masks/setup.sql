CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TABLE t (
  id int PRIMARY KEY,
  md5 text,
  short varchar(10) NOT NULL,
  sha3 char(8),
  stars text DEFAULT 'x',
  label mood,
  number int,
  cut text NOT NULL DEFAULT 'abcdef',
  bytes bytea,
  document jsonb,
  narrow varchar(3),
  escapes hstore
);
