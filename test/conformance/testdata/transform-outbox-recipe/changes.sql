BEGIN;
UPDATE orders SET status = 'shipped' WHERE id = 1001;
INSERT INTO outbox VALUES ('00000000-0000-0000-0000-000000000001', 'Order', '1001', 'OrderShipped', '{"order_id": 1001, "shipped_at": "2026-08-01T12:00:00Z"}');
COMMIT;
DELETE FROM outbox;
