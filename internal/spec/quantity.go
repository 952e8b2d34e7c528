package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

// Quantity is an amount as the caller wrote it: a number, perhaps with a unit. What it means depends on
// the resource, since "512m" is 512 MiB of memory and about half a core.
type Quantity string

// The digits are bounded so that no input costs more than a few multiplications.
var quantityForm = regexp.MustCompile(`^((?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][+-]?\d{1,2})?) *([a-zA-Z]*)$`)

const sizeUnits = "kmgtp"

// UnmarshalJSON reads a string or a number.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*string)(q))
	}
	return json.Unmarshal(data, (*json.Number)(q))
}

func (q Quantity) split() (number decimal.Decimal, unit string, ok bool) {
	match := quantityForm.FindStringSubmatch(strings.TrimSpace(string(q)))
	if match == nil {
		return number, "", false
	}
	number, err := decimal.NewFromString(match[1])
	return number, match[2], err == nil
}

// Bytes reads a size. Units are powers of 1024 in every spelling, and part of a byte counts as a byte.
// Its errors, like those of Cores and Count, are worded to follow the path of a field.
func (q Quantity) Bytes() (int64, error) {
	number, unit, ok := q.split()
	unit = strings.TrimSuffix(strings.ToLower(unit), "b")
	if ok && unit != "" {
		power := strings.IndexByte(sizeUnits, unit[0]) + 1
		ok = power > 0 && (unit[1:] == "" || unit[1:] == "i")
		number = number.Mul(decimal.NewFromInt(1 << (10 * power)))
	}
	if !ok {
		return 0, fmt.Errorf(`is %q, but must be a size such as "512m", "16g" or "16Gi"`, q)
	}
	if number.GreaterThan(decimal.NewFromInt(math.MaxInt64)) {
		return 0, fmt.Errorf("is %q, which is more than any machine has", q)
	}
	return number.Ceil().IntPart(), nil
}

// Cores reads an amount of CPU.
func (q Quantity) Cores() (decimal.Decimal, error) {
	number, unit, ok := q.split()
	if !ok || unit != "" && unit != "m" {
		return decimal.Zero, fmt.Errorf(`is %q, but must be a number of cores such as 2, 0.5 or "500m"`, q)
	}
	if unit == "m" {
		number = number.Shift(-3)
	}
	switch {
	case !number.Shift(3).IsInteger():
		return decimal.Zero, errors.New(`is finer than "1m", a thousandth of a core`)
	case number.GreaterThan(decimal.NewFromInt(1e6)):
		return decimal.Zero, fmt.Errorf("is %q, which is more than any machine has", q)
	}
	return number, nil
}

// Count reads a number of devices.
func (q Quantity) Count() (int, error) {
	number, unit, ok := q.split()
	switch {
	case !ok || unit != "" || !number.IsInteger():
		return 0, fmt.Errorf("is %q, but must be a whole number", q)
	case number.GreaterThan(decimal.NewFromInt(math.MaxInt32)):
		return 0, fmt.Errorf("is %q, which is more than any machine has", q)
	}
	return int(number.IntPart()), nil
}

// SizeOf writes a number of bytes in the largest unit that keeps it whole.
func SizeOf(n int64) Quantity {
	unit := ""
	for _, letter := range strings.ToUpper(sizeUnits) {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, string(letter)+"i"
	}
	return Quantity(fmt.Sprint(n, unit))
}
