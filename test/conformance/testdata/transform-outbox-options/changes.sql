INSERT INTO versioned VALUES (1, 'shop.Order', '1', '{"a": 1}', 2, '2026-08-01 12:00:00', 0, NULL), (2, 'other', '2', '{"a": 2}', 3, NULL, NULL, 'b');
UPDATE versioned SET aggregateid = '3';
DELETE FROM versioned;
INSERT INTO blobs VALUES (1, 'Blob', 'a', '\x010203'), (2, 'Blob', 'b', NULL), (3, 'Blob', 'c', '');
