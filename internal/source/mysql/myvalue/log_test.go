package myvalue

import (
	"bytes"
	"errors"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// specimen is a column with its entry in a table map, and a value as the log holds it.
type specimen struct {
	definition string
	wire       byte
	metadata   uint16
	value      string
}

var (
	integer  = specimen{"int", typeLong, 0, "\x01\x00\x00\x00"}
	text     = specimen{"varchar(9)", typeVarchar, 36, "\x02é"}
	document = specimen{"json", typeJSON, 4, "\x0d\x00\x00\x00\x00\x01\x00\x0c\x00\x0b\x00\x01\x00\x05\x01\x00k"}

	everyday = []specimen{
		integer, text, document, {"bigint unsigned", typeLongLong, 0, "\xff\xff\xff\xff\xff\xff\xff\xff"},
		{"double", typeDouble, 8, "12345678"}, {"decimal(30,2)", typeDecimal, 30<<8 | 2, "\x81" + strings.Repeat("\x01", 13)},
		{"date", typeDate, 0, "\x21\xc8\x0f"}, {"datetime(3)", typeDatetime2, 3, "\x99\xa5\x44\x00\x00\x00\x00"},
		{"timestamp", typeTimestamp2, 0, "\x00\x00\x00\x00"}, {"time", typeTime2, 0, "\x80\x00\x01"},
		{"text CHARSET latin1", typeBlob, 2, "\x01\x00\xe9"}, {"binary(4)", typeString, typeString<<8 | 4, "\x01a"},
		{"enum('a')", typeString, typeEnum<<8 | 1, "\x01"}, {"set('a','b')", typeString, typeSet<<8 | 1, "\x03"},
		{"bit(9)", typeBit, 1<<8 | 1, "\x01\x00"}, {"year", typeYear, 0, "\x01"},
	}
	rare = []specimen{
		{"time(3)", typeTime, 0, "12345"}, {"time", typeTime, 0, "123"}, {"datetime(6)", typeDatetime, 0, "12345678"},
		{"datetime", typeDatetime, 0, "12345678"}, {"timestamp(1)", typeTimestamp, 0, "12345"},
		{"blob COMPRESSED", typeBlobCompressed, 2, "\x05\x00\x89\x01\x4b\x04\x00"}, {"inet6", typeString, typeString<<8 | 16, "\x01a"},
		{"uuid", typeString, typeString<<8 | 16, "\x01a"}, {"point", typeGeometry, 4, "\x00\x00\x00\x00"},
		{"geometry", typeGeometry, 4, "\x00\x00\x00\x00"}, {"vector(1)", typeVector, 4, "\x04\x00\x00\x001234"},
		{"text CHARSET gb18030", typeBlob, 2, "\x04\x00\x90\x30\x81\x30"}, {"text CHARSET utf16", typeBlob, 2, "\x02\x00\x00a"},
	}
	everyColumn = []byte{0xff, 0xff}
)

// describe returns a table of the specimens, its columns, its table map and a row's image.
func describe(t testing.TB, settings Settings, specimens ...specimen) (*catalog.Table, []*Column, *binlog.TableMap, []byte) {
	t.Helper()
	logged, image := &binlog.TableMap{}, bytes.Repeat([]byte{0}, bitmapSize(len(specimens)))
	table := &catalog.Table{}
	var columns []*Column
	for _, each := range specimens {
		structure := catalog.New("", catalog.Options{})
		structure.Apply("CREATE TABLE d.t (v "+each.definition+") CHARSET utf8mb4", catalog.Session{MariaDB: each.wire != typeJSON})
		table.Columns = append(table.Columns, structure.Table(catalog.Name{Database: "d", Table: "t"}).Columns[0])
		column, err := settings.Column(&table.Columns[len(columns)])
		if err != nil {
			t.Fatal(err)
		}
		columns, image = append(columns, column), append(image, each.value...)
		logged.Columns = append(logged.Columns, binlog.Column{Type: each.wire, Metadata: each.metadata})
	}
	return table, columns, logged, image
}

func newReader(t testing.TB, settings Settings, specimens ...specimen) (*LogReader, []byte) {
	t.Helper()
	table, columns, logged, image := describe(t, settings, specimens...)
	reader, err := NewLogReader(table, columns, logged)
	if err != nil {
		t.Fatal(err)
	}
	return reader, image
}

func TestEverydayTypesAreReadWithoutAllocating(t *testing.T) {
	reader, image := newReader(t, Settings{}, everyday...)
	batch := &change.Batch{}
	allocations := testing.AllocsPerRun(1000, func() {
		if _, rest, err := reader.Append(batch, everyColumn, image); err != nil || len(rest) > 0 {
			t.Fatal(rest, err)
		}
	})
	if allocations > 0 {
		t.Errorf("a row takes %v allocations", allocations)
	}
}

func TestTableMapThatContradictsTheCatalogIsRefused(t *testing.T) {
	for want, alter := range map[string]func(*binlog.TableMap){
		"1 columns instead of 2":   func(m *binlog.TableMap) { m.Columns = m.Columns[:1] },
		"v (int) has another type": func(m *binlog.TableMap) { m.Columns[0].Type = typeFloat },
		"another length":           func(m *binlog.TableMap) { m.Columns[1].Metadata = 9 },
		"another sign":             func(m *binlog.TableMap) { m.HasSigns, m.Columns[0].Unsigned = true, true },
		"the character set utf32":  func(m *binlog.TableMap) { m.Columns[1].Collation = 60 },
		"the name w":               func(m *binlog.TableMap) { m.HasNames, m.Columns[0].Name = true, "w" },
	} {
		table, columns, logged, _ := describe(t, Settings{}, integer, text)
		alter(logged)
		if _, err := NewLogReader(table, columns, logged); !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBytesThatAreNoCharacterStopUnlessTheUserAllowsThem(t *testing.T) {
	for _, each := range []specimen{
		{"text CHARSET cp1250", typeBlob, 2, "\x01\x00\x81"}, {"text CHARSET ucs2", typeBlob, 2, "\x02\x00\xd8\x00"},
		{"text CHARSET ascii", typeBlob, 2, "\x01\x00\xe9"}, {"text", typeBlob, 2, "\x01\x00\xff"},
	} {
		batch := &change.Batch{}
		reader, image := newReader(t, Settings{}, each)
		if _, _, err := reader.Append(batch, everyColumn, image); fault.ClassOf(err) != fault.BadRecord {
			t.Errorf("%s: got %v", each.definition, err)
		}
		reader, _ = newReader(t, Settings{OnFailure: "skip"}, each)
		if row, _, err := reader.Append(batch, everyColumn, image); err != nil || batch.Value(row, 0) != change.String("\uFFFD") {
			t.Errorf("%s: got %v", each.definition, err)
		}
	}
}

func TestQuestionMarkInAMemberIsBelievedOnlyFromTheLog(t *testing.T) {
	table, columns, logged, image := describe(t, Settings{}, specimen{"enum('?')", typeString, typeEnum<<8 | 1, "\x01"})
	batch := &change.Batch{}
	reader, _ := NewLogReader(table, columns, logged)
	if _, _, err := reader.Append(batch, everyColumn, image); !errors.Is(err, errDoubtfulMember) {
		t.Errorf("got %v", err)
	}
	logged.Columns[0].Members = []string{"😀"}
	reader, _ = NewLogReader(table, columns, logged)
	if row, _, err := reader.Append(batch, everyColumn, image); err != nil || batch.Value(row, 0) != change.String("😀") {
		t.Errorf("the log's member was not used: %v", err)
	}
}

func TestColumnsThatAnUpdateLacksKeepTheirOldValues(t *testing.T) {
	reader, _ := newReader(t, Settings{}, integer, text, integer)
	batch := &change.Batch{}
	before, _, _ := reader.Append(batch, []byte{0b001}, []byte("\x00"+integer.value))
	after, _, err := reader.AppendAfter(batch, []byte{0b100}, []byte{1}, before, false)
	for i, want := range []change.Value{change.Int(1), {State: change.Unchanged}, {}} {
		if err != nil || batch.Value(after, i) != want {
			t.Errorf("column %d is not %v: %v", i, want, err)
		}
	}
}

func TestEditsOfJSONNeedTheOldDocument(t *testing.T) {
	const edits = "\x01\x01\x00\x05\x00\x00\x00\x02\x03$.k"
	reader, image := newReader(t, Settings{}, document)
	batch := &change.Batch{}
	before, _, _ := reader.Append(batch, everyColumn, image)
	if after, _, err := reader.AppendAfter(batch, everyColumn, []byte(edits), before, true); err != nil || batch.Value(after, 0) != change.String("{}") {
		t.Errorf("the member was not removed: %v", err)
	}
	batch.Append(change.Value{State: change.Absent})
	if _, _, err := reader.AppendAfter(batch, everyColumn, []byte(edits), batch.StartRow()-1, true); !errors.Is(err, errNoDocument) {
		t.Errorf("got %v", err)
	}
}

func TestInsertionsKeepTheServersOrderOfKeys(t *testing.T) {
	for path, want := range map[string]string{
		".a": `{"a":0,"b":[],"cc":[1]}`, ".z": `{"b":[],"z":0,"cc":[1]}`, `."a a"`: `{"b":[],"cc":[1],"a a":0}`,
		".b[3]": `{"b":[0],"cc":[1]}`, ".cc[0]": `{"b":[],"cc":[0,1]}`, ".cc[1]": `{"b":[],"cc":[1,0]}`,
	} {
		if got, _ := (jsonEdit{editInsert, []byte("0")}).apply([]byte(`{"b":[],"cc":[1]}`), []byte(path)); string(got) != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestWideNumbersEqualThoseOfPackageBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var number wideNumber
		want := new(big.Int)
		for _, group := range rapid.SliceOfN(rapid.Uint64Range(0, 1<<32), 1, 9).Draw(t, "groups") {
			number.multiplyAdd(1<<32, group)
			want.Add(want.Lsh(want, 32), new(big.Int).SetUint64(group))
		}
		negative := rapid.Bool().Draw(t, "negative")
		if negative {
			want.Neg(want)
		}
		if got := number.append(nil, negative); string(got) != string(change.AppendBigUnscaled(nil, want)) {
			t.Fatalf("got %x for %v", got, want)
		}
	})
}

func TestDoublesOfAResultAreSpelledAsThoseOfTheLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Float64().Draw(t, "number")
		got, err := Settings{}.respellJSON(appendDouble(nil, number, true), new([]byte))
		if want := appendDouble(nil, number, false); err != nil || got != change.Bytes(want) {
			t.Fatalf("got %s, want %s: %v", got.Bytes(), want, err)
		}
	})
}

func FuzzRows(f *testing.F) {
	var logs []*LogReader
	var copies []*CopyReader
	var images [][]byte
	for i, each := range append(rare, everyday...) {
		reader, image := newReader(f, Settings{ExactJSON: i%2 == 0}, each)
		column := reader.fields[0].column
		copier, err := NewCopyReader([]*Column{column}, []byte{dataTypes[column.stored.DataType].logged})
		if err != nil {
			f.Fatal(err)
		}
		logs, copies, images = append(logs, reader), append(copies, copier), append(images, image)
		f.Add(uint8(i), image)
		f.Add(uint8(i), []byte("\x01\x01\x00\x0c\x00\x00\x00\x00\x06$.k[0]\x03\x05\x01\x00"))
	}
	f.Fuzz(func(_ *testing.T, choice uint8, data []byte) {
		batch, i := &change.Batch{}, int(choice)%len(logs)
		_, _ = copies[i].Append(batch, data)
		_, _, _ = logs[i].Append(batch, everyColumn, data)
		if before, _, err := logs[i].Append(batch, everyColumn, images[i]); err == nil {
			_, _, _ = logs[i].AppendAfter(batch, everyColumn, data, before, true)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(document.value[4:]), []byte("\x01\x03$.a\x03\x05\x01\x00"))
	f.Add([]byte("\x0f\xf6\x04\x03\x01\x81\x01"), []byte("\x00\x04$[0]\x0b\x0f\x0b\x0812345678"))
	f.Fuzz(func(_ *testing.T, binary, edits []byte) {
		if before, err := (Settings{}).decodeJSON(binary, new([]byte)); err == nil {
			_, _ = Settings{}.editJSON(before, edits, new([]byte))
		}
	})
}
