INSERT INTO outbox VALUES (2, 'order', '7', 'paid', '2026-09-01 00:00:00');
