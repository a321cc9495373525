UPDATE t SET n = 1;
UPDATE t SET id = 2;
