CREATE TABLE users (
    id         serial PRIMARY KEY,
    email      text NOT NULL UNIQUE,
    name       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE orders (
    id         serial PRIMARY KEY,
    user_id    integer NOT NULL REFERENCES users,
    amount     numeric(10, 2) NOT NULL,
    status     text NOT NULL DEFAULT 'placed',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE file_uploads (
    id           serial PRIMARY KEY,
    file_path    text NOT NULL,
    file_name    text NOT NULL,
    content_type text NOT NULL,
    uploaded_by  integer NOT NULL REFERENCES users,
    created_at   timestamptz NOT NULL DEFAULT now()
);

-- With the whole old row in the log, an update shows what it changed.
ALTER TABLE users REPLICA IDENTITY FULL;
ALTER TABLE orders REPLICA IDENTITY FULL;
ALTER TABLE file_uploads REPLICA IDENTITY FULL;

INSERT INTO users (email, name) VALUES
    ('ada@example.com', 'Ada'), ('grace@example.com', 'Grace'), ('edgar@example.com', 'Edgar');
INSERT INTO orders (user_id, amount) VALUES (1, 99.99), (2, 42.50);
INSERT INTO file_uploads (file_path, file_name, content_type, uploaded_by) VALUES
    ('/uploads/1/notes.txt', 'notes.txt', 'text/plain', 1);
