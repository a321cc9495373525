ALTER TABLE defaults ADD b int NOT NULL DEFAULT 7, ADD c text DEFAULT 'it''s', ADD d bool NOT NULL DEFAULT true,
  ADD e numeric(5,2) DEFAULT 1.25, ADD f date DEFAULT '2026-08-01', ADD g timestamp DEFAULT '2026-08-01 12:34:56.789',
  ADD h float8 DEFAULT 0.5, ADD i jsonb DEFAULT '{}', ADD j uuid DEFAULT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
  ADD l text NOT NULL DEFAULT 'x';
INSERT INTO defaults (id) VALUES (2);
