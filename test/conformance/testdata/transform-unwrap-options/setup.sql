CREATE TABLE tombstones (id int PRIMARY KEY, name text NOT NULL, note text DEFAULT 'none', size int);
CREATE TABLE bare (id int PRIMARY KEY, name text NOT NULL, note text DEFAULT 'none', size int);
CREATE TABLE rewritten (id int PRIMARY KEY, name text NOT NULL, note text DEFAULT 'none', size int);
CREATE TABLE nulls (id int PRIMARY KEY, name text NOT NULL, note text DEFAULT 'none', size int);
CREATE TABLE trimmed (id int PRIMARY KEY, name text NOT NULL, note text DEFAULT 'none', size int);
ALTER TABLE trimmed REPLICA IDENTITY FULL;
INSERT INTO rewritten VALUES (9, 'old', NULL, 1);
