INSERT INTO t VALUES (2, 'us');
UPDATE t SET region = 'us' WHERE id = 1;
TRUNCATE t;
