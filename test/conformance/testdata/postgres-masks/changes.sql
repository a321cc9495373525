INSERT INTO t VALUES (1, 'é😀x', 'é😀x', 'a', 'secret', 'ok', 7, 'é😀xy', 'abcdef', '[1, 2]', 'abc',
  hstore('k "q"', E'é😀\t\x1f\\'));
INSERT INTO t (id, md5, short, stars) VALUES (2, repeat('a', 70000), '', NULL);
DELETE FROM t WHERE id = 1;
