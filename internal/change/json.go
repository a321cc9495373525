package change

import "strings"

// AppendJSONString escapes no more than JSON requires, as Jackson does when it writes characters rather than bytes.
func AppendJSONString(dst, text []byte) []byte {
	const special, letters, digits = "\"\\\b\t\n\f\r", `"\btnfr`, "0123456789ABCDEF"
	dst = append(dst, '"')
	for _, next := range text {
		if next >= ' ' && next != '"' && next != '\\' {
			dst = append(dst, next)
		} else if index := strings.IndexByte(special, next); index >= 0 {
			dst = append(dst, '\\', letters[index])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', digits[next>>4], digits[next&0xf])
		}
	}
	return append(dst, '"')
}

// AppendJSONObject writes a Map's list as a JSON object.
func AppendJSONObject(dst, list []byte) []byte {
	dst = append(dst, '{')
	for len(list) > 0 {
		var key, item Value
		key, list = CutItem(list)
		item, list = CutItem(list)
		dst = appendQuoted(append(appendQuoted(dst, key), ':'), item)
		if len(list) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, '}')
}

func appendQuoted(dst []byte, text Value) []byte {
	if text.State != Present {
		return append(dst, "null"...)
	}
	return AppendJSONString(dst, text.Bytes())
}
