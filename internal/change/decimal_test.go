package change

import (
	"bytes"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

// unscaledValues favours numbers near a power of two, where the width of the encoding changes.
var unscaledValues = rapid.Custom(func(t *rapid.T) *big.Int {
	number := new(big.Int).Lsh(big.NewInt(rapid.Int64Range(-1, 1).Draw(t, "sign")), rapid.UintRange(0, 140).Draw(t, "bits"))
	return number.Add(number, big.NewInt(rapid.Int64().Draw(t, "offset")))
})

func ratio(unscaled *big.Int, scale int) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil))
	if scale > 0 {
		power.Inv(power)
	}
	return power.Mul(power, new(big.Rat).SetInt(unscaled))
}

func TestUnscaledValuesAreMinimalTwosComplement(t *testing.T) {
	for number, want := range map[int64]string{
		0: "\x00", 127: "\x7f", 128: "\x00\x80", -1: "\xff", -128: "\x80", -129: "\xff\x7f",
		-1 << 63: "\x80\x00\x00\x00\x00\x00\x00\x00",
	} {
		small, large := AppendUnscaled(nil, number), AppendBigUnscaled(nil, big.NewInt(number))
		if string(small) != want || string(large) != want {
			t.Errorf("%d gives %x and %x, want %x", number, small, large, want)
		}
	}
}

func TestDecimalsAreSpelledAndParsedAsByMathBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number, scale := unscaledValues.Draw(t, "number"), rapid.IntRange(-5, 50).Draw(t, "scale")
		unscaled := AppendBigUnscaled(nil, number)
		text := ratio(number, scale).FloatString(max(scale, 0))
		if got := AppendDecimal([]byte("-"), NewValue(int64(scale), unscaled)); string(got) != "-"+text {
			t.Fatalf("spelled %s, want %s", got[1:], text)
		}
		parsed, parsedScale, valid := AppendParsed(nil, []byte(text))
		if scale >= 0 && (!valid || parsedScale != scale || !bytes.Equal(parsed, unscaled)) {
			t.Fatalf("%s parsed as %x at scale %d, want %x", text, parsed, parsedScale, unscaled)
		}
	})
}

func TestRescalingKeepsTheValueOrRefuses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := unscaledValues.Draw(t, "number")
		number.Mul(number, big.NewInt(1000))
		from, to := rapid.IntRange(-3, 6).Draw(t, "from"), rapid.IntRange(-3, 6).Draw(t, "to")
		want := ratio(number, from-to)
		got, exact := AppendRescaled(nil, NewValue(int64(from), AppendBigUnscaled(nil, number)), to)
		if exact != want.IsInt() || exact && BigUnscaled(got).Cmp(want.Num()) != 0 {
			t.Fatalf("got %x, exact %t; want %s", got, exact, want)
		}
	})
}

func FuzzParsedDecimalsEqualMathBigs(f *testing.F) {
	for _, seed := range []string{"", "-", ".", "1.", ".5", "1.2.3", "-0.00", "9223372036854775808", "18446744073709551616.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		unscaled, scale, valid := AppendParsed(nil, []byte(text))
		if !valid {
			return
		}
		if want, ok := new(big.Rat).SetString(text); !ok || want.Cmp(ratio(BigUnscaled(unscaled), scale)) != 0 {
			t.Errorf("%q parsed as %x at scale %d", text, unscaled, scale)
		}
	})
}
