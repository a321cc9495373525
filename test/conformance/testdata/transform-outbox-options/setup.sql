CREATE TABLE versioned (id int PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text, payload jsonb, version int, at timestamp, part int, tenant text DEFAULT 'main');
CREATE TABLE blobs (id int PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text, payload bytea);
INSERT INTO blobs VALUES (9, 'Blob', 'old', '\x00ff');
