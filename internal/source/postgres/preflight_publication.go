package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/snapshot"
)

// reviewPublication works out how to make the publication send every captured table, and what stands in the way.
func (s *session) reviewPublication(ctx context.Context, r *review, found survey) error {
	if err := s.reviewIdentityRules(r, found.tables); err != nil {
		return err
	}
	s.reviewPartitions(r, found)
	if found.publication != nil {
		s.reviewOperations(r, found.publication)
	}

	// In these modes the user decides what is published, and so what is captured.
	mode := s.settings.Publication.Mode
	everything := mode == PublishAllTables && found.publication == nil
	var missing []*table
	for _, table := range found.wanted() {
		if found.sends(table) || everything {
			s.reviewPublished(r, table)
		} else if mode != PublishNoTables && s.reviewCandidate(r, found, table) {
			readable, err := s.reviewReading(r, table)
			if err != nil {
				return err
			}
			if readable {
				missing = append(missing, table)
			}
		}
	}
	if found.publication == nil {
		s.planCreation(r, found, missing)
		return nil
	}
	if r.established && s.settings.Snapshot.Mode != snapshot.NoData {
		missing = slices.DeleteFunc(missing, func(t *table) bool { return !s.mayOweLate(t) && !s.reviewSpareSlot(r, t) })
	}
	s.planAddition(r, found, missing)
	return s.planRemoval(ctx, r, found)
}

// reviewSpareSlot reports whether there is room for the temporary slot from which a new table with no key is copied.
func (s *session) reviewSpareSlot(r *review, t *table) bool {
	if s.server.hasSpareSlot() && s.server.hasSpareSender() {
		return true
	}
	setting, size := "max_replication_slots", s.server.MaxSlots
	if s.server.hasSpareSlot() {
		setting, size = "max_wal_senders", s.server.MaxSenders
	}
	r.omit("slot.name", "table %s cannot be copied, which takes a spare slot and WAL sender; "+
		"run: ALTER SYSTEM SET %s = %d; then restart PostgreSQL", t, setting, size+4)
	return false
}

func (s *session) reviewOperations(r *review, p *publication) {
	name := s.server.Publication
	remedy := "ALTER PUBLICATION " + name + " SET (publish = 'insert, update, delete" + s.server.since(sinceTruncate, ", truncate", "") + "');"
	for _, operation := range []struct {
		op         change.Op
		word, code string
		published  bool
	}{
		{change.Create, "inserts", "c", p.Inserts},
		{change.Update, "updates", "u", p.Updates},
		{change.Delete, "deletes", "d", p.Deletes},
	} {
		if !operation.published && !s.settings.Skips(operation.op) {
			r.block("publication.name", "publication %s leaves out %s; add %s to skipped.operations if that is meant, or run: %s",
				name, operation.word, operation.code, remedy)
		}
	}
	if !p.Truncate && !s.settings.Skips(change.Truncate) && s.server.Version >= sinceTruncate {
		r.warn("publication %s leaves out truncates; to capture them, run: %s", name, remedy)
	}
	if s.settings.Publication.ViaRoot && !p.ViaRoot && s.server.Version >= sinceRootPublication {
		r.block("publish.via.partition.root", "publication %s sends partitions under their own names; "+
			"run: ALTER PUBLICATION %[1]s SET (publish_via_partition_root = true);", name)
	}
}

func (s *session) reviewPartitions(r *review, found survey) {
	if found.viaRoot && s.server.Version < sinceRootPublication {
		r.block("publish.via.partition.root", "publish.via.partition.root needs PostgreSQL 13 or later; capture the partitions instead")
	}
	for _, t := range found.tables {
		if t.captured && t.Partitioned && found.viaRoot && t.PrimaryIndex == "" {
			r.warn("table %s has no primary key, so each new partition needs REPLICA IDENTITY FULL before it can be updated", t)
		}
		leaves := t.leaves()
		if t.captured && !found.viaRoot && len(leaves) > 0 && !slices.ContainsFunc(leaves, func(leaf *table) bool { return leaf.captured }) {
			r.omit("table.include.list", "table %s is partitioned, and its changes arrive under the names of its partitions, "+
				"which are not captured; include them, or set publish.via.partition.root=true", t)
		}
	}
}

// reviewPublished checks a table that is published whatever the review finds.
func (s *session) reviewPublished(r *review, t *table) {
	for _, leaf := range t.leaves() {
		if !leaf.hasIdentity() {
			r.warn("table %s is published with no primary key, so its UPDATEs and DELETEs fail; run: %s", leaf, fullIdentity(leaf))
		}
		s.reviewKey(r, leaf)
	}
}

// reviewCandidate reports whether a table can be published without harm.
func (s *session) reviewCandidate(r *review, found survey, t *table) bool {
	before := len(r.omissions)
	for _, leaf := range t.leaves() {
		switch {
		case !leaf.Logged && s.settings.Selection.Tables.Include.Empty():
			r.warn("table %s is unlogged, so it is not captured", leaf)
			return false
		case !leaf.Logged:
			r.omit("table.include.list", "table %s is unlogged, so its changes cannot be captured; run: ALTER TABLE %s SET LOGGED;", leaf, leaf.SQL)
		case found.publication != nil && !found.publication.Updates && !found.publication.Deletes:
		case !leaf.hasIdentity():
			r.omit("table.include.list", "table %s has no primary key that serves as its replica identity, so publishing it would "+
				"make its UPDATEs and DELETEs fail; leave it out, or run: %s", leaf, fullIdentity(leaf))
		case leaf.GeneratedIdentity && s.server.Version >= sincePublishGenerated && found.publication != nil && !found.publication.Generated:
			r.omit("publication.name", "the replica identity of table %s has a generated column, so publishing it without that would make "+
				"its UPDATEs fail; run: ALTER PUBLICATION %s SET (publish_generated_columns = stored);", leaf, s.server.Publication)
		case leaf.VirtualIdentity:
			r.omit("table.include.list", "table %s has REPLICA IDENTITY FULL and a virtual column, so publishing it would make its "+
				"UPDATEs fail; give it a primary key, and run: ALTER TABLE %s REPLICA IDENTITY DEFAULT;", leaf, leaf.SQL)
		default:
			s.reviewKey(r, leaf)
		}
	}
	return len(r.omissions) == before
}

func (s *session) reviewKey(r *review, t *table) {
	if t.KeyOutsideIdentity && !s.hasKeyRule(t) {
		r.omit("table.include.list", "the replica identity of table %s lacks part of its primary key, so its deletes would "+
			"name the wrong row; key it on the identity with message.key.columns, or run: %s", t, fullIdentity(t))
	}
}

func (s *Source) hasKeyRule(t *table) bool {
	for _, rule := range s.settings.Selection.Keys {
		if applies, _ := rule.Table.Match(t.String()); applies { // A rule that times out fails again when it is used.
			return true
		}
	}
	return false
}

func (t *table) hasIdentity() bool { return t.Identity == identityFull || t.IdentityIndex != "" }

func fullIdentity(t *table) string { return "ALTER TABLE " + t.SQL + " REPLICA IDENTITY FULL;" }

// reviewIdentityRules plans replica.identity.autoset.values, and lets later checks see the tables as they will be.
func (s *session) reviewIdentityRules(r *review, tables []*table) error {
	codes := map[string]string{"DEFAULT": identityDefault, "FULL": identityFull, "NOTHING": identityNothing, "INDEX": identityIndex}
	for _, t := range tables {
		for _, rule := range s.settings.Publication.Identities {
			applies, err := rule.Table.Match(t.String())
			if err != nil {
				return err
			}
			if !applies || !t.captured {
				continue
			}
			code, clause, index := codes[rule.Identity], rule.Identity, ""
			switch code {
			case identityIndex:
				clause, index = "USING INDEX "+quoteName(rule.Index), rule.Index
			case identityDefault:
				index = t.PrimaryIndex
			}
			if t.Identity != code || t.IdentityIndex != index {
				statement := "ALTER TABLE " + t.SQL + " REPLICA IDENTITY " + clause + ";"
				if t.Owned {
					r.statements = append(r.statements, statement)
				} else {
					r.block("replica.identity.autoset.values", "role %s does not own table %s; as its owner, run: %s", s.server.Role, t, statement)
				}
				t.Identity, t.IdentityIndex, t.KeyOutsideIdentity = code, index, false
			}
			break
		}
	}
	return nil
}

func (s *session) planCreation(r *review, found survey, tables []*table) {
	settings := s.settings.Publication
	statement, permitted := "CREATE PUBLICATION "+s.server.Publication, s.server.MayCreate
	if settings.Mode == PublishAllTables {
		statement += " FOR ALL TABLES" // Managed servers let lesser roles than a superuser do this, so the server decides.
	} else if members := s.members(found, tables); len(members) > 0 {
		statement += " FOR TABLE " + listOf(members)
		permitted = permitted && ownsAll(members)
	}
	var options []string
	if settings.ViaRoot {
		options = append(options, "publish_via_partition_root = true")
	}
	if s.server.Version >= sincePublishGenerated {
		options = append(options, "publish_generated_columns = stored")
	}
	if len(options) > 0 {
		statement += " WITH (" + strings.Join(options, ", ") + ")"
	}
	statement += ";"

	switch {
	case settings.Mode == PublishDisabled:
		r.block("publication.name", "publication %s does not exist, and publication.autocreate.mode is disabled; run: %s", settings.Name, statement)
	case !permitted:
		r.block("publication.name", "publication %s does not exist, and role %s may not create it, which takes the CREATE privilege on "+
			"the database and owning the tables; as their owner, run: %s", settings.Name, s.server.Role, statement)
	default:
		r.statements, r.joining = append(r.statements, statement), tables
	}
}

func (s *session) planAddition(r *review, found survey, tables []*table) {
	if len(tables) == 0 {
		return
	}
	settings, members := s.settings.Publication, s.members(found, tables)
	statement := "ALTER PUBLICATION " + s.server.Publication + " ADD TABLE " + listOf(members) + ";"
	hidden := slices.IndexFunc(tables, func(t *table) bool { return t.hasAncestor(found.sends) })
	switch {
	case hidden >= 0:
		r.omit("table.include.list", "publication %s sends the changes of partition %s under the name of its partitioned table; "+
			"capture that table instead", settings.Name, tables[hidden])
	case settings.managed() && found.publication.Owned && ownsAll(members):
		r.statements, r.joining = append(r.statements, statement), tables
	default:
		r.omit("publication.name", "publication %s lacks tables that are captured, so their changes would never arrive; "+
			"leave them out of table.include.list, or as their owner, run: %s", settings.Name, statement)
	}
}

// planRemoval trims a filtered publication, unless the reader of another slot may depend on it.
func (s *session) planRemoval(ctx context.Context, r *review, found survey) error {
	if s.settings.Publication.Mode != PublishFiltered || !found.publication.Owned {
		return nil
	}
	isCaptured := func(t *table) bool { return t.captured }
	surplus := slices.DeleteFunc(slices.Clone(found.tables), func(t *table) bool {
		return t.captured || slices.ContainsFunc(t.leaves(), isCaptured) || found.publication.members[t.OID] == 0
	})
	if len(surplus) == 0 {
		return nil
	}
	shared, err := s.hasOtherSlots(ctx)
	if err == nil && !shared {
		r.statements = append(r.statements, "ALTER PUBLICATION "+s.server.Publication+" DROP TABLE "+listOf(surplus)+";")
	}
	return err
}

// members returns what a publication should name so that it sends the tables. It names a captured partitioned
// table in place of all its partitions, so that later partitions are published from their first row.
func (s *session) members(found survey, tables []*table) []*table {
	if found.viaRoot || s.server.Version < sinceRootPublication {
		return tables
	}
	needed, whole := setOf(tables), map[*table]bool{}
	for _, t := range found.tables {
		leaves := t.leaves()
		// A new partition inherits a primary key, but no other replica identity.
		nameable := t.captured && (!t.Partitioned || t.PrimaryIndex != "")
		whole[t] = nameable && len(leaves) > 0 && !slices.ContainsFunc(leaves, func(leaf *table) bool { return !needed[leaf] })
	}
	return slices.DeleteFunc(slices.Clone(found.tables), func(t *table) bool {
		return !whole[t] || t.hasAncestor(func(ancestor *table) bool { return whole[ancestor] })
	})
}

func ownsAll(tables []*table) bool {
	return !slices.ContainsFunc(tables, func(t *table) bool { return !t.Owned })
}

func listOf(tables []*table) string {
	names := make([]string, len(tables))
	for i, t := range tables {
		if names[i] = t.SQL; t.Inherited {
			names[i] = t.only()
		}
	}
	return strings.Join(names, ", ")
}
