INSERT INTO t (id, kept, plain, secret) VALUES (2, NULL, NULL, NULL);
INSERT INTO t (id, wide, f1, f2, f4, word, fraction, at) VALUES (3, 'NaN', '-Infinity', -1e30, 'Infinity', 'yes', '0x1.8p1', '1970-01-02');
