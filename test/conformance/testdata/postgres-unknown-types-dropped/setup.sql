CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN dint AS int;
CREATE TABLE t (
  id int PRIMARY KEY,
  c_pair pair,
  c_pg_lsn pg_lsn,
  c_pair_array pair[],
  c_dint_array dint[],
  c_interval_array interval[],
  c_money_array money[],
  c_name_array name[],
  c_xml_array xml[],
  c_point_array point[],
  c_varbit_array varbit[],
  c_mood_array mood[],
  c_dint dint
);
INSERT INTO t (id) VALUES (1);
