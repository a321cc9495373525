CREATE EXTENSION citext;
CREATE SCHEMA o;
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE o."Tone" AS ENUM ('a,b', 'it''s');
CREATE DOMAIN dnum AS numeric(8,2);
CREATE DOMAIN dnum2 AS dnum;
CREATE DOMAIN dvn AS numeric;
CREATE DOMAIN dint AS int;
CREATE DOMAIN dvc AS varchar(7);
CREATE DOMAIN o.dtext AS text;
CREATE DOMAIN dts AS timestamp(3);
CREATE DOMAIN dtz AS timestamptz(2);
CREATE DOMAIN darr AS int[];
CREATE DOMAIN dmood AS mood;
CREATE DOMAIN duuid AS uuid;
CREATE DOMAIN djson AS jsonb;
CREATE DOMAIN dbit AS bit(3);
CREATE DOMAIN dnn AS int NOT NULL DEFAULT 5;
CREATE DOMAIN dci AS citext;
CREATE TABLE t (
  id int PRIMARY KEY,
  c_o_tone o."Tone" DEFAULT 'a,b',
  c_dnum dnum DEFAULT '1.5',
  c_dnum2 dnum2 DEFAULT '1.5',
  c_dvn dvn DEFAULT '1.5',
  c_dint dint DEFAULT '1',
  c_dvc dvc DEFAULT 'a',
  c_o_dtext o.dtext DEFAULT 'a',
  c_dts dts DEFAULT '2020-01-02 01:02:03.5',
  c_dtz dtz DEFAULT '2020-01-02 01:02:03.5+00',
  c_darr darr DEFAULT '{1}',
  c_dmood dmood DEFAULT 'ok',
  c_duuid duuid DEFAULT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
  c_djson djson DEFAULT '{}',
  c_dbit dbit DEFAULT '101',
  c_dnn dnn DEFAULT '1',
  c_dci dci DEFAULT 'A',
  c_dint_array dint[] DEFAULT '{1,2}',
  c_darr_array darr[] DEFAULT '{"{1,2}"}'
);
INSERT INTO t (id) VALUES (1);
