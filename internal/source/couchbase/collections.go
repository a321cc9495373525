package couchbase

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/couchbase/gocbcore/v10"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/handler"
)

const defaultName = "_default"

// selection is what a config asks to be read.
type selection struct {
	scope string
	// names are of the form scope.collection.
	names          []string
	includesSystem bool
}

func (s selection) takes(scope, collection string) bool {
	isSystem := strings.HasPrefix(scope, "%") || strings.HasPrefix(scope, "_") && scope != defaultName
	return (s.includesSystem || !isSystem) && (s.scope == "" || s.scope == scope) &&
		(len(s.names) == 0 || slices.Contains(s.names, scope+"."+collection))
}

// takesKey leaves out the documents in which transactions keep their state.
func (s selection) takesKey(key []byte) bool {
	return s.includesSystem || !bytes.HasPrefix(key, []byte("_txn:"))
}

// catalog is what a selection comes to in a manifest.
type catalog struct {
	manifest uint64
	scopes   map[uint32]string
	tables   map[uint32]*change.Table
	// filter is nil if the server is to send everything.
	filter *gocbcore.OpenStreamFilterOptions
	// fingerprint changes if the streams come to hold collections that they did not.
	fingerprint string
	// missing lists what the selection names and the bucket lacks. If that is all of it, the catalog is idle.
	missing []string
	idle    bool
}

func (s *Settings) catalogOf(manifest gocbcore.Manifest, canFilter bool) catalog {
	c := catalog{manifest: manifest.UID, scopes: map[uint32]string{}, tables: map[uint32]*change.Table{}}
	var filter gocbcore.OpenStreamFilterOptions
	found := map[string]bool{"": true}
	for _, scope := range manifest.Scopes {
		c.scopes[scope.UID], found[scope.Name] = scope.Name, true
		if scope.Name == s.selection.scope {
			filter.ScopeID = scope.UID
		}
		for _, collection := range scope.Collections {
			name := scope.Name + "." + collection.Name
			if found[name] = true; slices.Contains(s.selection.names, name) {
				filter.CollectionIDs = append(filter.CollectionIDs, collection.UID)
			}
			if s.selection.takes(scope.Name, collection.Name) {
				c.tables[collection.UID] = handler.NewTable(s.Bucket, scope.Name, collection.Name)
			}
		}
	}
	c.missing = slices.DeleteFunc(append([]string{s.selection.scope}, s.selection.names...), func(name string) bool { return found[name] })
	c.idle = len(c.missing) > 0 && len(filter.CollectionIDs) == 0
	if canFilter && (s.selection.scope != "" || len(s.selection.names) > 0) {
		c.filter = &filter
	}
	slices.Sort(filter.CollectionIDs)
	digest := fnv.New64a()
	_, _ = fmt.Fprint(digest, s.selection.scope, s.selection.includesSystem, c.idle, filter.ScopeID, filter.CollectionIDs)
	c.fingerprint = fmt.Sprintf("%x", digest.Sum64())
	return c
}

// ids lists the collections in the order of their creation.
func (c *catalog) ids() []uint32 { return slices.Sorted(maps.Keys(c.tables)) }

// idOf takes scope.collection.
func (c *catalog) idOf(name string) (id uint32, found bool) {
	for id, table := range c.tables {
		if table.String() == name {
			return id, true
		}
	}
	return 0, false
}

// scopeFilter selects a scope, or the whole bucket if that is not listed.
func (c *catalog) scopeFilter(name string) *gocbcore.OpenStreamFilterOptions {
	for id, scope := range c.scopes {
		if scope == name {
			return &gocbcore.OpenStreamFilterOptions{ScopeID: id}
		}
	}
	return nil
}

// absence explains what is missing.
func (s *Settings) absence(missing []string) refusal {
	kind, property := "collection", collectionsProperty
	if s.selection.scope != "" {
		kind, property = "scope", scopeProperty
	}
	return refusal{Property: property, Message: fmt.Sprintf(
		"bucket %s has no %s %s; create it, which needs Couchbase 7 or later, or correct %s",
		s.Bucket, kind, strings.Join(missing, ", "), property)}
}

// sharesTopic reports whether emptying what one collection delivered would also take what another did.
func (s *Settings) sharesTopic(dropped *change.Table, others map[uint32]*change.Table) bool {
	if s.Mirror && !s.Rerouted {
		return false
	}
	for _, other := range others {
		if other.String() != dropped.String() && (s.Rerouted || s.Records.Topics.Of(other) == s.Records.Topics.Of(dropped)) {
			return true
		}
	}
	return false
}
