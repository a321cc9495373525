package format

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/rowtide/rowtide/internal/plan"
)

const (
	// MostDigits bounds a decimal's length and scale, and so the time that arithmetic on it takes. PostgreSQL's
	// longest has 147,455 digits.
	MostDigits = 150_000
	// KeptListSize is the most memory that a reader of lists keeps between values.
	KeptListSize = 16 << 10
)

// MostGrowth returns how many bytes the lists in a record of some size may take. Items that are spelled with next to
// nothing could otherwise fill the memory.
func MostGrowth(size int) int { return 16*size + 16<<20 }

// ErrGrowth says that a record's lists exceed MostGrowth.
var ErrGrowth = errors.New("it expands to many times its size")

// CheckName refuses a schema that was read if its name promises what the rest does not hold.
func CheckName(schema *plan.Schema) error {
	switch {
	case schema.Name == plan.UnknownName, schema.Name == plan.DecimalName && schema.Type != plan.Bytes:
		return fmt.Errorf("the name %s does not go with the type that has it", schema.Name)
	case schema.Name == plan.DecimalName:
		_, err := Scale(schema)
		return err
	default:
		return nil
	}
}

// Scale returns that of a decimal's schema.
func Scale(schema *plan.Schema) (int, error) {
	scale, err := strconv.Atoi(schema.Parameter("scale"))
	if err != nil || scale < -MostDigits || scale > MostDigits {
		return 0, errors.New("a decimal has no valid scale")
	}
	return scale, nil
}

// CheckUnscaled refuses bytes that are too few or too many for a decimal.
func CheckUnscaled(unscaled []byte) error {
	if size := len(unscaled); size == 0 || size > MostDigits/2 {
		return fmt.Errorf("a decimal cannot have %d bytes", size)
	}
	return nil
}
