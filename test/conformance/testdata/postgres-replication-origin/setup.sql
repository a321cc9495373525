CREATE TABLE t (id int PRIMARY KEY);
SELECT pg_replication_origin_create('elsewhere');
