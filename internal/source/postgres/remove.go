package postgres

import "context"

// Close drops the slot if the settings ask for that. It is called after a deliberate stop.
func (s *Source) Close(ctx context.Context) error {
	if !s.settings.Slot.DropOnStop {
		return nil
	}
	return s.withSession(ctx, func(s *session) error { return s.dropSlot(ctx) })
}

// Remove drops the slot, and the publication unless the reader of another slot could depend on it. One that is named
// after the slot is this source's own.
func (s *Source) Remove(ctx context.Context) error {
	return s.withSession(ctx, func(s *session) error {
		if err := s.dropSlot(ctx); err != nil || s.settings.Publication.Mode == PublishDisabled {
			return err
		}
		shared, err := s.hasOtherSlots(ctx)
		if err != nil {
			return err
		}
		found, err := s.findPublication(ctx)
		if err != nil || found == nil {
			return err
		}
		statement := "DROP PUBLICATION " + s.server.Publication + ";"
		if !found.Owned || shared && s.settings.Publication.Name != s.settings.Slot.Name {
			s.log.Warn("the publication stays, because it may not be this pipeline's alone; if it is, run: " + statement)
			return nil
		}
		_, err = s.conn.Exec(ctx, statement)
		return err
	})
}
