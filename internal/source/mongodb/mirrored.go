package mongodb

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// mirrored lists the collections of which a mirror may hold rows, so that one that is dropped in a gap can be emptied.
// It is stored as the position's attachment, and its methods leave copies of it as they are.
type mirrored struct {
	Version int         `json:"version"`
	Names   []namespace `json:"collections"`
	// packed is empty until it is needed.
	packed change.Attachment
}

func parseMirrored(attachment change.Attachment) (found mirrored, err error) {
	if attachment == "" {
		return found, nil
	}
	if found, err = source.Unpack[mirrored](attachment); err != nil {
		return found, fault.Operator.Errorf("the stored list of collections is damaged: %w; remove the position to start afresh", err)
	}
	return found, nil
}

func (m *mirrored) add(name namespace) {
	if !slices.Contains(m.Names, name) {
		*m = mirrored{Version: offsetVersion, Names: append(slices.Clip(m.Names), name)}
	}
}

func (m *mirrored) remove(name namespace) {
	if index := slices.Index(m.Names, name); index >= 0 {
		*m = mirrored{Version: offsetVersion, Names: slices.Delete(slices.Clone(m.Names), index, index+1)}
	}
}

func (m *mirrored) attachment() change.Attachment {
	if m.packed == "" && m.Version != 0 {
		m.packed = source.Pack(m)
	}
	return m.packed
}
