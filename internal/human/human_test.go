package human

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestControlCodesAreSpelledOut(t *testing.T) {
	const text = "é日\x1b[2J\u009b\x9b\u202e\r\x7f\t\n"
	if got, want := Line(text), `é日\u001b[2J\u009b\x9b\u202e\r\u007f\t\n`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := Text(text), `é日\u001b[2J\u009b\x9b\u202e\r\u007f`+"\t\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.String().Draw(t, "value") + "\u009b\u202e"
		var output strings.Builder
		var read string
		_ = json.NewEncoder(Writer(&output)).Encode(value)
		if err := json.Unmarshal([]byte(output.String()), &read); err != nil || read != value {
			t.Fatalf("%s reads as %q, %v", &output, read, err)
		}
		if line := strings.TrimSuffix(output.String(), "\n"); !utf8.ValidString(line) || strings.ContainsFunc(line, Acts) {
			t.Fatalf("%q would act on a terminal", line)
		}
	})
}

func TestTableAlignsByWhatATerminalShows(t *testing.T) {
	table := NewTable("NAME", ">ROWS", "STATE")
	table.Add("注文", "1", "")
	table.Add("cafe\u0301", "1,200", "idle")
	table.Add("👩‍💻\n", "", "x")
	want := "NAME   ROWS  STATE\n" +
		"注文      1  -\n" +
		"cafe\u0301  1,200  idle\n" +
		"👩‍💻\\n      -  x\n"
	if got := table.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAmountsAreRound(t *testing.T) {
	for want, got := range map[string]string{
		"0ms": Duration(-time.Second), "250ms": Millis(250), "4.2s": Millis(4250), "1m30s": Millis(90_500),
		"2h5m": Duration(125 * time.Minute), "3d4h": Duration(76 * time.Hour), "73000d0h": Millis(math.MaxInt64),
		"1.5 GiB": Bytes(3 << 29), "-2.0 KiB": Bytes(-2048), "1,200": Count(1200), "注…": Clip("注文表", 4),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
