CREATE TABLE t (id int PRIMARY KEY, size int NOT NULL DEFAULT 3, note text DEFAULT 'none', amount numeric);
INSERT INTO t VALUES (1, 5, 'a', 1.5);
