CREATE TABLE t (a text, b int, c int NOT NULL, d int, PRIMARY KEY (d, b));
INSERT INTO t VALUES ('x', 1, 2, 3);
