package column

import (
	"bytes"
	"math"
	mathbits "math/bits"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

func restoreText(schema *plan.Schema, declared change.Declaration) (restoration, bool) {
	switch schema.Name {
	case plan.JSONName:
		return restores(plan.String, change.JSON, nil), true
	case plan.XMLName:
		return restores(plan.String, change.XML, nil), true
	case plan.LabelPathName:
		return restores(plan.String, change.LabelPath, nil), true
	case plan.TextSearchName:
		return restores(plan.String, change.TextSearch, nil), true
	case plan.UUIDName:
		return restores(plan.String, change.UUID, lowerUUID), true
	case plan.EnumName:
		return restoration{shown: plan.String, logical: change.Type{Kind: change.Enum, Labels: labels(schema)}}, true
	case plan.BitsName:
		return restoreBits(schema, declared), true
	default:
		return restoration{}, false
	}
}

// characters returns the limit on a text's length. That of any other type, such as binary in hexadecimal, is in
// other units.
func characters(declared change.Declaration) int {
	limited := strings.Contains(strings.ToUpper(declared.Name), "CHAR")
	if !limited || declared.Length < 0 || declared.Length >= math.MaxInt32 {
		return 0
	}
	return declared.Length
}

// labels reads an enum's labels. MySQL's connector puts a backslash before a comma that is part of one.
func labels(schema *plan.Schema) []string {
	allowed := schema.Parameter("allowed")
	if allowed == "" {
		return nil
	}
	var found []string
	for part := range strings.SplitSeq(allowed, ",") {
		if last := len(found) - 1; last >= 0 && strings.HasSuffix(found[last], `\`) {
			found[last] = strings.TrimSuffix(found[last], `\`) + "," + part
		} else {
			found = append(found, part)
		}
	}
	return found
}

func lowerUUID(env *plan.Env, value change.Value) (change.Value, error) {
	const hyphenated = 36
	if _, err := uuid.ParseBytes(value.Bytes()); err != nil || len(value.Bytes()) != hyphenated {
		return value, errMalformed
	}
	// Digits and hyphens already have the bit that makes a letter lower case.
	lowered := env.Keep(append(env.Scratch, value.Bytes()...))
	for i := range hyphenated {
		lowered.Bytes()[i] |= 'a' - 'A'
	}
	return lowered, nil
}

// longestBits is the greatest length that a column of bits can declare.
const longestBits = 10 << 23

// restoreBits gives a value the length of its column. An event drops leading zeros, so if the column's length
// varies they are lost.
func restoreBits(schema *plan.Schema, declared change.Declaration) restoration {
	length, _ := numberParameter(schema, "length")
	if length < 0 || length > longestBits {
		length = 0
	}
	varies := length == 0 || strings.EqualFold(declared.Name, "varbit")
	convert := func(env *plan.Env, value change.Value) (change.Value, error) {
		number := bytes.TrimRight(value.Bytes(), "\x00")
		count := 0
		if len(number) > 0 {
			count = 8*(len(number)-1) + mathbits.Len8(number[len(number)-1])
		}
		if length > 0 && count > length {
			return value, errRange
		}
		if !varies {
			count = length
		}
		padded := append(env.Scratch, number...) //nolint:gocritic // Keep takes it back.
		for range (count+7)/8 - len(number) {
			padded = append(padded, 0)
		}
		reversed := env.Keep(padded).Bytes()
		slices.Reverse(reversed)
		return change.NewValue(int64(count), reversed), nil
	}
	return restoration{plan.Bytes, change.Type{Kind: change.Bits, Length: length}, convert}
}
