package cluster

import (
	"context"
	"maps"
	"reflect"
	"strings"
)

func (r Report) records(run string) records {
	all := records{{Kind: reportKind, Run: run}: {Revision: r.Seen}}
	for name, holding := range r.Holdings {
		all[key{Kind: holdingKind, Connector: name, Run: run}] = &value{Holding: holding.storable()}
	}
	return all
}

// storable returns a holding that fits a record, and is read back as it was written.
func (h Holding) storable() Holding {
	const longestText, mostWarnings = 8 << 10, 50
	cut := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), longestText)], "?") }
	warnings := h.Warnings[:min(len(h.Warnings), mostWarnings)]
	h.Trace, h.Warnings = cut(h.Trace), nil
	for _, warning := range warnings {
		h.Warnings = append(h.Warnings, cut(warning))
	}
	return h
}

// Report replaces what this worker says of itself. State shows it at once, and the other workers learn of it shortly.
func (c *Cluster) Report(report Report) {
	if !reflect.DeepEqual(report, c.State().own) {
		c.update(func(next *State) { next.own = report })
	}
}

// publishReport writes whatever the topic lacks of this worker's report.
func (c *Cluster) publishReport(ctx context.Context, state *State) error {
	if _, isMember := state.Member(c.self.Run); !isMember || state.Alone() {
		return nil
	}
	change, published := state.own.records(c.self.Run), state.reports[c.self.Run].records(c.self.Run)
	for key := range published {
		if change[key] == nil {
			change[key] = nil
		}
	}
	maps.DeleteFunc(change, func(k key, v *value) bool { return reflect.DeepEqual(v, published[k]) })
	if len(change) == 0 {
		return nil
	}
	return c.journal.add(ctx, change)
}
