CREATE EXTENSION postgis; CREATE EXTENSION vector;
CREATE TABLE t (
  id int,
  c_geometry geometry,
  c_geography geography,
  c_vector_3 vector(3),
  c_halfvec_2 halfvec(2),
  c_sparsevec_4 sparsevec(4),
  c_point point,
  PRIMARY KEY (id)
);
INSERT INTO t VALUES (
  1,
  'SRID=4326;POINT(1 2)',
  'POINT(1 2)',
  '[1,2,3]',
  '[1,2]',
  '{1:1.5}/4',
  '(1,2)'
);
