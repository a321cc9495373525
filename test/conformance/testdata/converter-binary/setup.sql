CREATE TABLE raw (id int PRIMARY KEY, payload bytea);
CREATE TABLE other (id int PRIMARY KEY, payload text);
INSERT INTO raw VALUES (1, '\x00ff');
