package avro

// spell returns a derived schema's JSON, with the order and the abbreviations of Java's Schema.toString.
func spell(s *schema) string { return speller{}.spell(s, "") }

// speller holds the records that it has defined.
type speller map[*schema]bool

func (defined speller) spell(s *schema, enclosing string) string {
	var spelled object
	spelled.addText("type", string(s.kind))
	switch s.kind {
	case unionKind:
		branches := make([]string, len(s.branches))
		for i, branch := range s.branches {
			branches[i] = defined.spell(branch, enclosing)
		}
		return list(branches)
	case recordKind:
		return defined.record(s, enclosing)
	case arrayKind:
		spelled.add("items", defined.spell(s.items, enclosing))
	case mapKind:
		spelled.add("values", defined.spell(s.items, enclosing))
	default:
		if len(s.properties) == 0 {
			return quote(string(s.kind))
		}
	}
	return append(spelled, s.properties...).String()
}

func (defined speller) record(s *schema, enclosing string) string {
	namespace, name := splitName(s.name)
	switch {
	case defined[s] && namespace == enclosing:
		return quote(name)
	case defined[s]:
		return quote(s.name)
	}
	defined[s] = true

	spelled := object{{"type", quote(string(recordKind))}, {"name", quote(name)}}
	if namespace != enclosing {
		spelled.add("namespace", quote(namespace))
	}
	fields := make([]string, len(s.fields))
	for i, field := range s.fields {
		attributes := object{{"name", quote(field.name)}, {"type", defined.spell(field.schema, namespace)}}
		attributes.add("default", field.fallback)
		fields[i] = append(attributes, field.properties...).String()
	}
	spelled.add("fields", list(fields))
	return append(spelled, s.properties...).String()
}
