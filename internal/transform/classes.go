package transform

const connectPackage = "org.apache.kafka.connect.transforms."

// Transforms are Kafka Connect's.
var Transforms = Registry[Transformer]{
	ofPart("Cast", "Changes the types of fields, or of a whole key or value.",
		func(use Use) Transformer { return &cast{editor: editor{Use: use}} }),
	ofRecord("DropHeaders", "Removes headers.",
		func(Use) Transformer { return &dropHeaders{} }).with(HidesDeletes),
	ofPart("ExtractField", "Replaces a struct by one of its fields.",
		func(use Use) Transformer { return &extractField{editor: editor{Use: use}} }).with(HidesDeletes | BaresText),
	ofRecord("Filter", "Drops each record that its predicate holds for.",
		func(Use) Transformer { return filter{} }).with(HidesDeletes),
	ofPart("Flatten", "Replaces nested structs by their fields.",
		func(use Use) Transformer { return &flatten{editor: editor{Use: use, defaults: true}} }),
	ofPart("HeaderFrom", "Copies or moves fields into headers.",
		func(use Use) Transformer { return &headerFrom{editor: editor{Use: use}} }),
	ofPart("HoistField", "Wraps a key or a value in a struct.",
		func(use Use) Transformer { return &hoistField{Use: use} }),
	ofPart("InsertField", "Adds fields that hold a fixed text, or facts about the record.",
		func(use Use) Transformer { return &insertField{editor: editor{Use: use}} }),
	ofRecord("InsertHeader", "Adds a header.",
		func(Use) Transformer { return &insertHeader{} }),
	ofPart("MaskField", "Hides the values of fields.",
		func(use Use) Transformer { return &maskField{editor: editor{Use: use}} }),
	router("RegexRouter", "Renames the topics that a regular expression matches.",
		func(Use) Transformer { return &regexRouter{} }),
	ofPart("ReplaceField", "Removes and renames fields.",
		func(use Use) Transformer { return &replaceField{editor: editor{Use: use}} }),
	ofPart("SetSchemaMetadata", "Sets the name or the version of a schema.",
		func(use Use) Transformer { return &setSchemaMetadata{editor: editor{Use: use}} }),
	ofPart("TimestampConverter", "Converts between the forms of an instant.",
		func(use Use) Transformer { return &timestampConverter{editor: editor{Use: use}} }),
	router("TimestampRouter", "Puts the record's timestamp into the name of its topic.",
		func(use Use) Transformer { return &timestampRouter{Use: use} }),
	ofRecord("ValueToKey", "Makes a new key of some of the value's fields.",
		func(use Use) Transformer { return &valueToKey{editor: editor{Use: use}} }),
}

// Predicates are Kafka Connect's.
var Predicates = Registry[Predicate]{{
	Name: connectPackage + "predicates.HasHeaderKey", Help: "Holds if the record has a header of some name.",
	New: func(Use) Predicate { return &hasHeaderKey{} },
}, {
	Name: connectPackage + "predicates.RecordIsTombstone", Help: "Holds if the record's value is null.",
	New: func(Use) Predicate { return recordIsTombstone{} },
}, {
	Name: connectPackage + "predicates.TopicNameMatches", Help: "Holds if a regular expression matches the topic's whole name.",
	New: func(Use) Predicate { return &topicNameMatches{} },
}}

func ofPart(name, help string, create func(Use) Transformer) Class[Transformer] {
	return Class[Transformer]{Name: connectPackage + name, Help: help, Parted: true, KeepsTopic: true, New: create}
}

func ofRecord(name, help string, create func(Use) Transformer) Class[Transformer] {
	return Class[Transformer]{Name: connectPackage + name, Help: help, KeepsTopic: true, New: create}
}

func router(name, help string, create func(Use) Transformer) Class[Transformer] {
	return Class[Transformer]{Name: connectPackage + name, Help: help, New: create}
}

func (c Class[T]) with(effects Effect) Class[T] {
	c.Effects = effects
	return c
}
