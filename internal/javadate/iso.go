package javadate

// The patterns in which Kafka Connect writes dates and times as text.
var (
	ISODate      = mustCompile("yyyy-MM-dd")
	ISOTime      = mustCompile("HH:mm:ss.SSS'Z'")
	ISOTimestamp = mustCompile("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'")
)

func mustCompile(source string) Pattern {
	pattern, err := Compile(source)
	if err != nil {
		panic(err)
	}
	return pattern
}

// AppendISO picks one of them as Kafka Connect does: by the value, whatever its schema.
func AppendISO(buffer []byte, millis int64) []byte {
	switch days, clock := Split(millis); {
	case days == 0:
		return ISOTime.Append(buffer, millis)
	case clock == 0:
		return ISODate.Append(buffer, millis)
	default:
		return ISOTimestamp.Append(buffer, millis)
	}
}
