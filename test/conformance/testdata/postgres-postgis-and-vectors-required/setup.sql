CREATE EXTENSION postgis; CREATE EXTENSION vector;
CREATE TABLE t (
  id int PRIMARY KEY,
  c_geometry geometry NOT NULL,
  c_geometry_point_4326 geometry(Point,4326) NOT NULL,
  c_geography geography NOT NULL,
  c_vector_2 vector(2) NOT NULL,
  c_vector vector NOT NULL,
  c_halfvec_2 halfvec(2) NOT NULL,
  c_geometry_array geometry[] NOT NULL,
  c_vector_array vector[] NOT NULL
);
INSERT INTO t VALUES (
  1, 'POINT(1 2)', 'SRID=4326;POINT(1 2)', 'POINT(1 2)', '[0.1,2]', '[0.1,2]', '[0.1,2]', '{POINT(1 2):NULL}',
  '{"[1,2]","[3]"}'
);
