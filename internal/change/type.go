package change

// Kind is a logical type. Each has one canonical form, given beside it, whatever the source and whether the value
// was copied or streamed.
type Kind uint8

// The kinds.
const (
	Boolean Kind = iota // Number is 0 or 1.
	Int16               // Number.
	Int32               // Number.
	Int64               // Number.
	Float32             // Number holds the bits of the equal float64.
	Float64             // Number holds the bits.
	Decimal             // Bytes is the unscaled value in minimal big-endian two's complement; Number is the scale.
	Text                // Bytes, in UTF-8.
	Binary              // Bytes.
	Array               // A list of Type.Element.
)

// Type is a Kind with its parameters.
type Type struct {
	Kind    Kind
	Element *Type
}
