package avro

import (
	"cmp"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// widenings lists the other kinds that hold every value of a kind exactly.
var widenings = map[kind][]kind{intKind: {longKind, doubleKind}, floatKind: {doubleKind}, stringKind: {bytesKind}}

// memberFor returns the index of the member that best holds the values of a Connect schema, or -1 if none does.
func (s *schema) memberFor(connect *plan.Schema) int {
	own := kinds[connect.Type]
	for _, suits := range []func(*schema) bool{
		func(member *schema) bool { return member.kind == own && member.name == connect.Name },
		func(member *schema) bool { return member.kind == own || own == mapKind && member.holdsEntries() },
		func(member *schema) bool { return slices.Contains(widenings[own], member.kind) },
	} {
		index := slices.IndexFunc(s.members(), func(member *schema) bool { return suits(member) && member.agrees(connect) })
		if index >= 0 {
			return index
		}
	}
	return -1
}

// agrees reports whether a number means the same in both schemas, as far as both say what it means. Text speaks for
// itself, and a record's name is of no account.
func (s *schema) agrees(connect *plan.Schema) bool {
	if connect.Type == plan.String || connect.Type >= plan.Array {
		return true
	}
	switch meaning := s.meaning(); {
	case meaning == "":
		return connect.Name != plan.DecimalName
	case connect.Name == plan.DecimalName:
		return meaning == connect.Name && s.scale() == connect.Parameter("scale")
	default:
		return meaning == connect.Name || meaning == debeziumMeanings[connect.Name]
	}
}

// debeziumMeanings gives the meaning of the plain Avro type that suits one of Debezium's.
var debeziumMeanings = map[string]string{
	plan.DebeziumTime + "Date":           plan.DateName,
	plan.DebeziumTime + "Time":           plan.TimeName,
	plan.DebeziumTime + "Timestamp":      plan.TimestampName,
	plan.DebeziumTime + "MicroTime":      "time-micros",
	plan.DebeziumTime + "MicroTimestamp": "timestamp-micros",
}

// meaning names a scalar's logical type, in Connect's terms if there are any.
func (s *schema) meaning() string {
	if s.kind == recordKind {
		return ""
	}
	return cmp.Or(s.properties.text(nameProperty), s.logicalName(), s.properties.text(logicalTypeProperty))
}

// logicalName returns Connect's name for Avro's logical type, or "".
func (s *schema) logicalName() string {
	for _, logical := range logicalTypes {
		fits := s.kind == logical.kind || s.kind == fixedKind && logical.kind == bytesKind
		if fits && s.properties.text(logicalTypeProperty) == logical.avro {
			return logical.connect
		}
	}
	return ""
}

func (s *schema) scale() string { return cmp.Or(s.properties.get("scale"), "0") }

func describe(connect *plan.Schema) string {
	description := string(kinds[connect.Type])
	switch {
	case connect.Name == plan.DecimalName:
		return "a decimal of scale " + connect.Parameter("scale")
	case connect.Name != "":
		return description + " (" + connect.Name + ")"
	default:
		return description
	}
}

// spelling writes the scalars of a Connect schema in the member that holds them.
func spelling(connect *plan.Schema, member *schema) format.Spelling {
	if kinds[connect.Type] == intKind && member.kind == doubleKind {
		return func(buffer []byte, value change.Value) []byte {
			return spellDouble(buffer, change.Float(float64(value.Number)))
		}
	}
	return spellings[member.kind]
}

// differences describes the fields in which a schema departs from an earlier one.
func differences(earlier, later *schema, path string) []string {
	was, is := earlier.nonNull(), later.nonNull()
	if len(was) != 1 || len(is) != 1 || was[0].kind != recordKind || is[0].kind != recordKind {
		if earlier.String() == later.String() {
			return nil
		}
		return []string{slot{path: path}.String() + " was " + earlier.String() + " and is " + later.String()}
	}
	var found []string
	for _, now := range is[0].fields {
		index, at := was[0].fieldIndex(now.name), slot{path: path + "." + now.name}
		switch {
		case index >= 0:
			found = append(found, differences(was[0].fields[index].schema, now.schema, at.path)...)
		case now.fallback == "":
			found = append(found, at.String()+" is new and has no default")
		default:
			found = append(found, at.String()+" is new")
		}
	}
	for _, then := range was[0].fields {
		if is[0].fieldIndex(then.name) < 0 {
			found = append(found, slot{path: path + "." + then.name}.String()+" is gone")
		}
	}
	return found
}

func (s *schema) fieldIndex(name string) int {
	return slices.IndexFunc(s.fields, func(f field) bool { return f.name == name })
}
