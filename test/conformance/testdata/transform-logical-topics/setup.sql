CREATE TABLE shard_1 (id int PRIMARY KEY, note text DEFAULT 'none');
CREATE TABLE part_1 (id int PRIMARY KEY);
CREATE TABLE other (id int PRIMARY KEY, note text DEFAULT 'none');
