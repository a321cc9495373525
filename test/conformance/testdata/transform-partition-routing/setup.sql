CREATE TABLE java (id int PRIMARY KEY, big bigint, name text, flag boolean, ratio float8, small float4, price numeric(20,2), day date);
ALTER TABLE java REPLICA IDENTITY FULL;
CREATE TABLE murmur (id int PRIMARY KEY, big bigint, name text, flag boolean, ratio float8, small float4, price numeric(20,2), day date);
ALTER TABLE murmur REPLICA IDENTITY FULL;
