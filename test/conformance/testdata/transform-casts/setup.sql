CREATE TABLE t (id int PRIMARY KEY, big bigint, wide float8, f1 float8, f2 float8, f3 float8, f4 float8, f5 float8, r real,
  flag boolean, word text, digits text, fraction text, price numeric(12,8), cost numeric(14,2), worth numeric(6,2), raw bytea,
  day date, day2 date, at timestamp, at2 timestamp, clock time, kept int DEFAULT 7, plain text DEFAULT 'none',
  pin int, code text, ratio real, tags int[], born date, secret text DEFAULT 'hidden', ok boolean);
INSERT INTO t VALUES (1, 1000, 1e10, -2.9, 1e30, 0.1, 12345678.9, 0.5, 0.1, true, 'TRUE', '+42', ' 1.5e3d ', 0.00000012,
  -123456789012.99, 12.34, '\x00ff', '2026-08-01', '2026-08-01', '2026-08-01 12:00:00.5', '2026-08-01 12:00:00.5', '01:02:03', 1, 'p',
  1234, 'abc', 1.5, '{1,2}', '1990-01-01', 's', true);
