UPDATE t SET id = repeat('k', 2100);
UPDATE t SET n = 1;
