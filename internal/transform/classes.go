package transform

// Transforms are Kafka Connect's.
var Transforms = Registry[Transformer]{}

// Predicates are Kafka Connect's.
var Predicates = Registry[Predicate]{}
