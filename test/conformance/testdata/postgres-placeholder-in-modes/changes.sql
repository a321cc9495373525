UPDATE t SET n = 1;
