INSERT INTO "größe_1" VALUES (1);
SELECT pg_logical_emit_message(true, 'audit', 'x');
