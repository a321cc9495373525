package binary_test

import (
	"encoding/hex"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/binary"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/plan"
)

func TestScalarsAreWrittenAndReadAsInJava(t *testing.T) {
	for _, each := range []struct {
		converter format.Converter
		spelled   string
		value     change.Value
	}{
		{binary.Boolean, "01", change.Bool(true)},
		{binary.Short, "fffe", change.Int(-2)},
		{binary.Integer, "00000180", change.Int(384)},
		{binary.Long, "8000000000000001", change.Int(-1<<63 + 1)},
		{binary.Float, "bfc00000", change.Float(-1.5)},
		{binary.Double, "bff8000000000000", change.Float(-1.5)},
		{binary.Bytes{}, "00ff", change.Bytes([]byte{0, 0xff})},
	} {
		data, _ := hex.DecodeString(each.spelled)
		var cells format.Cells
		layout, err := each.converter.NewDecoder(t.Context()).Decode(data, &cells)
		if err != nil || cells.Values[0] != each.value {
			t.Fatalf("%s reads as %v (%v)", each.spelled, cells.Values, err)
		}
		if written, err := formattest.Write(each.converter, layout, cells.Values); hex.EncodeToString(written) != each.spelled {
			t.Errorf("%s is written as %x (%v)", each.spelled, written, err)
		}
		if _, err := each.converter.Compile(plan.Node{Schema: plan.Required(plan.String), Expr: plan.Text("1")}); err == nil {
			t.Errorf("the converter of %s takes a string", each.spelled)
		}
	}
}

func TestNumberOfAnotherSizeIsABadRecord(t *testing.T) {
	if _, err := binary.Long.Decode([]byte{0, 0, 0, 1}, &format.Cells{}); fault.ClassOf(err) != fault.BadRecord {
		t.Errorf("got %v", err)
	}
}
