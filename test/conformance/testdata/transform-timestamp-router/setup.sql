CREATE TABLE outbox (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload text, at timestamp);
INSERT INTO outbox VALUES (1, 'order', '7', 'placed', '2026-08-31 23:59:59');
