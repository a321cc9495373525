package javanum

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
)

func TestFloatsAreSpelledAsInJava(t *testing.T) {
	for bits, spellings := range map[int][]string{
		64: {
			"0.0", "-0.0", "100.0", "-2.25", "0.001", "9.99E-4", "9999999.0", "1.0E7", "-1.23456789E7", "1.0E100",
			"4.9E-324", "1.7976931348623157E308", "NaN", "Infinity", "-Infinity",
		},
		32: {"0.1", "0.001", "1.0E-10", "1.4E-45", "3.4028235E38", "1.6777216E7"},
	} {
		for _, want := range spellings {
			number, _ := strconv.ParseFloat(want, bits)
			if got := AppendFloat(nil, number, bits); string(got) != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestFloatsReadBackExactly(t *testing.T) {
	grammar := regexp.MustCompile(`^-?(\d{1,7}\.\d+|[1-9]\.\d+E-?[1-9]\d*)$`)
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Float64().Draw(t, "number")
		text := AppendFloat(nil, number, 64)
		back, _ := strconv.ParseFloat(string(text), 64)
		if !grammar.Match(text) || math.Float64bits(back) != math.Float64bits(number) {
			t.Fatalf("%g is spelled %s", number, text)
		}
	})
}

func TestDecimalsAreSpelledAsInJava(t *testing.T) {
	for _, test := range []struct {
		unscaled string
		scale    int
		want     string
	}{
		{"4250", 2, "42.50"},
		{"-5", 3, "-0.005"},
		{"0", 6, "0.000000"},
		{"0", 7, "0E-7"},
		{"12", 7, "0.0000012"},
		{"-12", 8, "-1.2E-7"},
		{"1", -2, "1E+2"},
		{"-123", -1, "-1.23E+3"},
		{"123456789012345678901234567890", 10, "12345678901234567890.1234567890"},
	} {
		number, _ := new(big.Int).SetString(test.unscaled, 10)
		if got := AppendDecimal([]byte("["), change.AppendBigUnscaled(nil, number), test.scale); string(got) != "["+test.want {
			t.Errorf("got %s, want %s", got[1:], test.want)
		}
	}
}

func BenchmarkAppendFloat(b *testing.B) {
	var buffer []byte
	for b.Loop() {
		buffer = AppendFloat(buffer[:0], 1234.5678, 64)
	}
}
