package sql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
)

const (
	// attachmentTable is made when a source first has an attachment. The ledger's checkpoint holds the digest.
	attachmentTable = "_rowtide_attachments"
	// pieceSize is within the smallest default of max_allowed_packet.
	pieceSize = 512 << 10
)

// reattach returns a stored checkpoint with its attachment in the place of the digest.
func (l ledger) reattach(ctx context.Context, stored change.Checkpoint) (change.Checkpoint, error) {
	if _, digest := stored.Split(); digest == "" {
		return stored, nil
	}
	rows, err := l.query(ctx, "SELECT content FROM "+attachmentTable+" WHERE pipeline = ? ORDER BY piece", l.settings.Name)
	if err != nil {
		return nil, err
	}
	return sink.Reattach(stored, change.Attachment(strings.Join(slices.Concat(rows...), "")), "table "+attachmentTable)
}

// attach replaces the stored attachment, as part of the transaction.
func (w *writer) attach(attachment change.Attachment) error {
	if attachment == "" || attachment.Digest() == w.digest {
		return nil
	}
	ledger := w.ledger()
	err := w.ddlLedger().createTable(w.ctx, attachmentTable,
		"pipeline %s NOT NULL, piece integer NOT NULL, content %s NOT NULL, PRIMARY KEY (pipeline, piece)")
	if err == nil {
		err = ledger.detach(w.ctx)
	}
	for piece := 0; err == nil && piece*pieceSize < len(attachment); piece++ {
		content := attachment[piece*pieceSize : min((piece+1)*pieceSize, len(attachment))]
		_, err = ledger.run(w.ctx, "INSERT INTO "+attachmentTable+" VALUES (?, "+strconv.Itoa(piece)+", ?)", w.settings.Name, string(content))
	}
	if err != nil {
		return fmt.Errorf("store the source's structure in table %s: %w", attachmentTable, err)
	}
	w.digest = attachment.Digest()
	return nil
}

func (l ledger) detach(ctx context.Context) error {
	if exists, err := l.exists(ctx, attachmentTable); !exists {
		return err
	}
	_, err := l.run(ctx, "DELETE FROM "+attachmentTable+" WHERE pipeline = ?", l.settings.Name)
	return err
}
