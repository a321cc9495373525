CREATE TABLE t (id int PRIMARY KEY, a timestamp, b timestamp, c timestamp, d timestamp, e bigint, f text, g text, h text,
  i date DEFAULT '2020-02-29');
INSERT INTO t VALUES (1, '2026-12-31 00:04:05.06', '2026-08-01 12:00:00.5', '2026-08-01 12:00:00.5', '2026-08-01 12:00:00.5',
  1785585600123456, '2026-08-01T12:00:00.123456+02:00', '202608011230', 'Sat, 1 Aug 2026 12:05 AM -0700', '2026-08-01');
