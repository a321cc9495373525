//go:build integration

package conformance

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/rowtide/rowtide/test/servers"
)

// describeAvro gives the text that a recording holds for a key or a value: its schema with the keys sorted, and then
// its content. Both are spelled as Python spells them.
func describeAvro(t *testing.T, registry *srfake.Registry, subject string, data []byte) []byte {
	t.Helper()
	if data == nil {
		return nil
	}
	for version := 1; ; version++ {
		registered, found := registry.GetSchema(subject, version)
		if !found {
			return fmt.Appendf(nil, "not registered under %s: %x", subject, data)
		}
		if rest, is := bytes.CutPrefix(data, binary.BigEndian.AppendUint32([]byte{0}, uint32(registered.ID))); is {
			decoder := json.NewDecoder(strings.NewReader(registered.Schema.Schema))
			decoder.UseNumber()
			var schema any
			servers.Must(t, decoder.Decode(&schema))
			reader := avroReader{Buffer: bytes.NewBuffer(rest), records: map[string]any{}}
			content := reader.value(schema)
			return fmt.Appendf(nil, "avro %s %s%x", scientific.ReplaceAllStringFunc(compact(schema), plainNumber), content, reader.Bytes())
		}
	}
}

var scientific = regexp.MustCompile(`\d\.\d+E\d+`)

func plainNumber(text string) string {
	number, _ := strconv.ParseFloat(text, 64)
	return pythonFloat(number)
}

func pythonFloat(number float64) string {
	if number == math.Trunc(number) {
		return fmt.Sprintf("%.1f", number)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

func compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(text.String())
}

// avroReader spells binary Avro as JSON.
type avroReader struct {
	*bytes.Buffer
	// records holds each by its name without the namespace.
	records map[string]any
}

func (r avroReader) long() int64 {
	number, _ := binary.ReadVarint(r)
	return number
}

func (r avroReader) sized() []byte { return r.Next(int(r.long())) }

func (r avroReader) value(schema any) string {
	switch schema := schema.(type) {
	case []any:
		return r.value(schema[r.long()])
	case map[string]any:
		r.learn(schema)
		return r.annotated(schema)
	default:
		return r.named(fmt.Sprint(schema))
	}
}

// learn finds the records that a schema defines, also in the branches that a value does not take.
func (r avroReader) learn(schema any) {
	switch schema := schema.(type) {
	case []any:
		for _, part := range schema {
			r.learn(part)
		}
	case map[string]any:
		if schema["type"] == "record" {
			r.records[fmt.Sprint(schema["name"])] = schema
		}
		for _, part := range schema {
			r.learn(part)
		}
	}
}

func (r avroReader) named(name string) string {
	switch name {
	case "null":
		return name
	case "boolean":
		return fmt.Sprint(r.Next(1)[0] == 1)
	case "int", "long":
		return fmt.Sprint(r.long())
	case "float":
		return pythonFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(r.Next(4)))))
	case "double":
		return pythonFloat(math.Float64frombits(binary.LittleEndian.Uint64(r.Next(8))))
	case "string":
		return compact(string(r.sized()))
	case "bytes":
		return compact(hex.EncodeToString(r.sized()))
	default:
		return r.value(r.records[name[strings.LastIndex(name, ".")+1:]])
	}
}

func (r avroReader) annotated(schema map[string]any) string {
	switch schema["logicalType"] {
	case "decimal":
		scale, _ := strconv.Atoi(fmt.Sprint(schema["scale"]))
		unscaled := new(big.Int).SetBytes(r.sized()) // No case has a negative one.
		number, _ := new(big.Rat).SetString(fmt.Sprintf("%de-%d", unscaled, scale))
		return compact(number.FloatString(scale))
	case "date":
		return compact(time.Unix(r.long()*24*60*60, 0).UTC().Format(time.DateOnly))
	case "time-millis":
		return compact(time.UnixMilli(r.long()).UTC().Format("15:04:05.000000"))
	case "timestamp-millis":
		return compact(time.UnixMilli(r.long()).UTC().Format("2006-01-02 15:04:05.000000-07:00"))
	}
	switch schema["type"] {
	case "record":
		var members []string
		for _, field := range schema["fields"].([]any) {
			field := field.(map[string]any)
			members = append(members, compact(field["name"])+":"+r.value(field["type"]))
		}
		return "{" + strings.Join(members, ",") + "}"
	case "array":
		return "[" + r.blocks(func() string { return r.value(schema["items"]) }) + "]"
	case "map":
		return "{" + r.blocks(func() string { return r.named("string") + ":" + r.value(schema["values"]) }) + "}"
	default:
		return r.value(schema["type"])
	}
}

func (r avroReader) blocks(element func() string) string {
	var elements []string
	for count := r.long(); count > 0; count = r.long() {
		for range count {
			elements = append(elements, element())
		}
	}
	return strings.Join(elements, ",")
}
