package connector

import (
	"regexp"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/debezium"
)

const unwrapProperty = "unwrapCdc"

var capturesPartsOnly = regexp.MustCompile(`(?i)^\s*change_streams(_with_pre_image)?\s*$`)

func (c *Connector) unwrapProperties(values config.Values) config.Group {
	return config.Group{Title: "Transforms", Properties: []config.Property{{
		Name: unwrapProperty, Default: "false", Value: config.Bool.Then(func(unwraps bool) { c.Unwraps = c.Unwraps || unwraps }),
		Help: "[Replaces each event by its row](debezium-transforms.md#unwrapcdc), before any transform. A delete stays a delete.",
	}}, Finish: func(report *config.Report) {
		if !c.Unwraps {
			return
		}
		if capturesPartsOnly.MatchString(values["capture.mode"]) {
			report.Reject(unwrapProperty, "%s needs the whole document of an update; set capture.mode=change_streams_update_full", unwrapProperty)
		}
		for _, alias := range transformClasses.Having(transform.NeedsEvents, values) {
			report.Reject(unwrapProperty, "%s leaves transform %s no event to work on, so deletes or routes would be lost; "+
				"remove one of the two", unwrapProperty, alias)
		}
	}}
}

// unwrapping returns what unwrapCdc puts before the transforms.
func (c *Connector) unwrapping() plan.Transform {
	holdsTables := c.sink.traits().HoldsTables
	switch {
	// A sink of tables takes the row out of an event itself, and knows more for having seen the event.
	case !c.Unwraps, holdsTables && !c.hasTransforms():
		return transform.Unchanged
	case holdsTables:
		return debezium.Unwrap(unwrapProperty, debezium.Tables).Apply
	case c.Prints():
		return debezium.Unwrap(unwrapProperty, debezium.Lines).Apply
	default:
		return debezium.Unwrap(unwrapProperty, debezium.Topics).Apply
	}
}
