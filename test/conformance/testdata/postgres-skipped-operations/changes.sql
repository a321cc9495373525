BEGIN;
UPDATE t SET seen = 1;
UPDATE t SET n = 1;
UPDATE t SET id = 2;
DELETE FROM t;
INSERT INTO t VALUES (3, 0, 0);
COMMIT;
SELECT pg_logical_emit_message(false, 'noise', 'x');
