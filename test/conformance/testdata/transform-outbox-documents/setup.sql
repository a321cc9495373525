CREATE TABLE plain (id int PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text, payload text);
CREATE TABLE nulls (id int PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text, payload text);
