INSERT INTO t VALUES (1.5, E'q"\\ é\n', '2026-08-01', true, 7, '\x00ff', 1e10, 2.5, 0);
UPDATE t SET id = 2;
UPDATE r SET b = 'x';
