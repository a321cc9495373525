CREATE TABLE berlin (id int PRIMARY KEY, zoned timestamptz, micro timestamp, milli timestamp(3), clock timetz, day date);
CREATE TABLE listed (id int PRIMARY KEY, zoned timestamptz, micro timestamp, milli timestamp(3), clock timetz, day date);
CREATE TABLE excepted (id int PRIMARY KEY, zoned timestamptz, micro timestamp, milli timestamp(3), clock timetz, day date);
ALTER TABLE listed REPLICA IDENTITY FULL;
