package plan

// The names of Kafka Connect's logical types.
const (
	// DecimalName is for Bytes that hold an unscaled value in big-endian two's complement. See Schema.Scale.
	DecimalName   = "org.apache.kafka.connect.data.Decimal"
	DateName      = "org.apache.kafka.connect.data.Date"      // Days since 1970.
	TimeName      = "org.apache.kafka.connect.data.Time"      // Milliseconds since midnight.
	TimestampName = "org.apache.kafka.connect.data.Timestamp" // Milliseconds since 1970.
)

// PrecisionParameter holds the most digits of a decimal.
const PrecisionParameter = "connect.decimal.precision"

// The names of Debezium's logical types. That of a date, a time or an interval is DebeziumTime and a word.
const (
	DebeziumTime = "io.debezium.time."
	DebeziumData = "io.debezium.data."

	JSONName            = DebeziumData + "Json"
	XMLName             = DebeziumData + "Xml"
	UUIDName            = DebeziumData + "Uuid"
	LabelPathName       = DebeziumData + "Ltree"
	TextSearchName      = DebeziumData + "Tsvector"
	EnumName            = DebeziumData + "Enum"
	EnumSetName         = DebeziumData + "EnumSet"
	BitsName            = DebeziumData + "Bits"
	VariableDecimalName = DebeziumData + "VariableScaleDecimal"
	FloatVectorName     = DebeziumData + "FloatVector"
	DoubleVectorName    = DebeziumData + "DoubleVector"
	SparseVectorName    = DebeziumData + "SparseDoubleVector"
	PointName           = DebeziumData + "geometry.Point"
	LineName            = DebeziumData + "geometry.Line"
	CircleName          = DebeziumData + "geometry.Circle"
	GeometryName        = DebeziumData + "geometry.Geometry"
	GeographyName       = DebeziumData + "geometry.Geography"
)

// UnknownName names the schema of a null that came with no schema.
const UnknownName = "rowtide.Unknown"
