INSERT INTO java VALUES
  (1, 5000000000, 'Zoë 😀', true, 1.5, 2.5, 42.50, '2026-08-01'),
  (2, -7, 'a name of more than sixteen bytes: ééé', false, -0.1, 0.1, -123456789012345.67, NULL),
  (3, NULL, 'x', NULL, NULL, NULL, NULL, NULL),
  (4, 1, 'sixteen bytes ok', NULL, NULL, NULL, 0, NULL),
  (5, NULL, 'éééééé', NULL, 3, NULL, NULL, NULL);
DELETE FROM java WHERE id = 1;
INSERT INTO murmur VALUES
  (1, 5000000000, 'Zoë 😀', true, 1.5, 2.5, 42.50, '2026-08-01'),
  (2, -7, 'a name of more than sixteen bytes: ééé', false, -0.1, 0.1, -123456789012345.67, NULL),
  (3, NULL, 'x', NULL, NULL, NULL, NULL, NULL),
  (4, 1, 'sixteen bytes ok', NULL, NULL, NULL, 0, NULL),
  (5, NULL, 'éééééé', NULL, 3, NULL, NULL, NULL);
DELETE FROM murmur WHERE id = 1;
