package demo

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/source"
)

//go:embed schema.sql
var schema string

// writeInterval is slow enough for a person to read along.
const writeInterval = 1500 * time.Millisecond

const (
	placeOrder = `INSERT INTO orders (user_id, amount)
		SELECT id, 5 + random() * 195 FROM users ORDER BY random() LIMIT 1`
	shipOrder = `UPDATE orders SET status = 'shipped'
		WHERE id = (SELECT min(id) FROM orders WHERE status = 'placed')`
	signUp = `INSERT INTO users (id, email, name)
		SELECT id, lower(name) || id || '@example.com', name
		FROM nextval('users_id_seq') AS id,
			unnest(ARRAY['Alan', 'Barbara', 'Donald', 'Frances', 'Jim', 'Leslie', 'Radia']) AS name
		ORDER BY random() LIMIT 1`
	uploadFile = `INSERT INTO file_uploads (file_path, file_name, content_type, uploaded_by)
		SELECT '/uploads/' || id || '/' || file, file, type, id
		FROM users, (VALUES ('invoice.pdf', 'application/pdf'), ('avatar.png', 'image/png')) AS files (file, type)
		ORDER BY random() LIMIT 1`
	removeFile = `DELETE FROM file_uploads WHERE id = (SELECT min(id) FROM file_uploads)`
)

var routine = []string{placeOrder, shipOrder, uploadFile, signUp, placeOrder, removeFile, shipOrder}

// keepShop writes to the tables until ctx ends. A write may fail, since the user is free to alter them.
func keepShop(ctx context.Context, url string, log *slog.Logger) {
	for step := 0; source.Sleep(ctx, writeInterval) == nil; step++ {
		if err := execute(ctx, url, routine[step%len(routine)]); err != nil && ctx.Err() == nil {
			log.Warn("a live write failed", "cause", err)
		}
	}
}

func execute(ctx context.Context, url, script string) error {
	connection, err := pgx.Connect(ctx, url)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer func() { _ = connection.Close(ctx) }()
	_, err = connection.Exec(ctx, script)
	return err
}
