package column

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Debezium's words for the infinities, where it has words for them.
const (
	positiveInfinity = "POSITIVE_INFINITY"
	negativeInfinity = "NEGATIVE_INFINITY"
)

func keep(env *plan.Env, text string) change.Value { return env.Keep(append(env.Scratch, text...)) }

func enum(labels []string) form {
	return named(plan.String, plan.EnumName, nil).withParameter("allowed", strings.Join(labels, ","))
}

func (s *Settings) binary() form {
	switch s.Binary {
	case "base64":
		return encoded(base64.StdEncoding.AppendEncode)
	case "base64-url-safe":
		return encoded(base64.URLEncoding.AppendEncode)
	case "hex":
		return encoded(hex.AppendEncode)
	default:
		return plain(plan.Bytes, nil)
	}
}

func encoded(encode func(dst, data []byte) []byte) form {
	return plain(plan.String, func(env *plan.Env, value change.Value) change.Value {
		return env.Keep(encode(env.Scratch, value.Bytes()))
	})
}

// bits shows one bit as a boolean, and more as a little-endian number in as few bytes as it needs.
func bits(length int) form {
	if length == 1 {
		return plain(plan.Boolean, func(_ *plan.Env, value change.Value) change.Value {
			return change.Bool(slices.Contains(value.Bytes(), 1))
		})
	}
	if length == 0 {
		length = math.MaxInt32
	}
	shown := named(plan.Bytes, plan.BitsName, func(env *plan.Env, value change.Value) change.Value {
		number := value.Bytes()
		for len(number) > 0 && number[0] == 0 {
			number = number[1:]
		}
		return reverse(env, change.Bytes(number))
	})
	return shown.withParameter("length", strconv.Itoa(length))
}

func reverse(env *plan.Env, value change.Value) change.Value {
	reversed := env.Keep(append(env.Scratch, value.Bytes()...))
	slices.Reverse(reversed.Bytes())
	return reversed
}
