package query

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"infergate/internal/fault"
)

// Order is one key to sort by.
type Order struct {
	Field     string    `json:"field"`
	Direction Direction `json:"direction"`
}

// Direction is which way a key sorts.
type Direction string

// The directions.
const (
	Ascending  Direction = "ASC"
	Descending Direction = "DESC"
)

// sortKey is a column to sort by, with the way to read it from a row and from a cursor.
type sortKey[T any] struct {
	// column is as the statement has it, and stored as the table does.
	column, stored string
	lower          bool
	nullable       bool
	descending     bool
	of             func(*T) any
	parse          func(json.RawMessage) (any, bool)
}

// sortBy describes a column. It is nullable if V is a pointer.
func sortBy[T, V any](column string, of func(*T) V) sortKey[T] {
	nullable := reflect.TypeFor[V]().Kind() == reflect.Pointer
	return sortKey[T]{
		column: column, stored: column, nullable: nullable,
		of: func(row *T) any { return of(row) },
		parse: func(text json.RawMessage) (any, bool) {
			if string(text) == "null" {
				return nil, nullable
			}
			var v V
			if json.Unmarshal(text, &v) != nil {
				return nil, false
			}
			value := reflect.Indirect(reflect.ValueOf(v))
			return value.Interface(), storable(value)
		},
	}
}

// sortIgnoringCase folds only ASCII, which is what lower does on both databases to a column that sorts by code point.
func sortIgnoringCase[T any](column string, of func(*T) string) sortKey[T] {
	key := sortBy(column, func(row *T) string {
		return strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return r
			}
			return unicode.ToLower(r)
		}, of(row))
	})
	key.lower = true
	return key
}

// storable reports whether a value from a cursor could have come from a database.
func storable(value reflect.Value) bool {
	if t, ok := reflect.TypeAssert[time.Time](value); ok {
		return t.UTC().Year() >= 1 && t.UTC().Year() <= 9999
	}
	return value.Kind() != reflect.String || !strings.Contains(value.String(), "\x00")
}

// ordering is a total order of a table's rows: it ends with the ID.
type ordering[T any] []sortKey[T]

func (t *Table[T]) ordering(orders []Order) (ordering[T], error) {
	if len(orders) == 0 {
		orders = []Order{{"CREATED_AT", Descending}}
	}
	var p fault.Problems
	var keys ordering[T]
	for i, o := range orders {
		key, ok := t.orders[o.Field]
		if !ok {
			return nil, fmt.Errorf("no order of %s by %s", t.name, o.Field)
		}
		if slices.ContainsFunc(orders[:i], func(earlier Order) bool { return earlier.Field == o.Field }) {
			p.Add(fault.Path("orderBy").Index(i).Field("field"), "repeats %s; list each field once", o.Field)
		}
		key.column, key.descending = t.column(key.column), o.Direction == Descending
		if key.lower {
			key.column = "lower(" + key.column + ")"
		}
		keys = append(keys, key)
	}
	id := sortBy(t.id(), t.ID)
	id.descending = keys[len(keys)-1].descending
	return append(keys, id), p.Err()
}

func (o ordering[T]) reversed() ordering[T] {
	keys := slices.Clone(o)
	for i := range keys {
		keys[i].descending = !keys[i].descending
	}
	return keys
}

// String returns the order as SQL, with nulls as the largest value.
func (o ordering[T]) String() string {
	terms := make([]string, len(o))
	for i, key := range o {
		direction, nulls := " ASC", " NULLS LAST"
		if key.descending {
			direction, nulls = " DESC", " NULLS FIRST"
		}
		terms[i] = key.column + direction
		if key.nullable {
			terms[i] += nulls
		}
	}
	return strings.Join(terms, ", ")
}

// after is true of the rows that come after a position, and never NULL.
func (o ordering[T]) after(position []any) fragment {
	// Leading keys that run one way and have no nulls compare as a row, which an index can seek to.
	run := 0
	for run < len(o) && !o[run].nullable && o[run].descending == o[0].descending {
		run++
	}
	sign := ">"
	if o[0].descending {
		sign = "<"
	}
	if run > 0 {
		var columns, values []fragment
		for i, key := range o[:run] {
			columns, values = append(columns, clause(key.column)), append(values, clause("?", position[i]))
		}
		left, right := join(",", columns...), join(",", values...)
		if run == len(o) {
			return clause("? "+sign+" ?", left, right)
		}
		return clause("(? "+sign+"= ? AND (? <> ? OR ?))", left, right, left, right, o[run:].after(position[run:]))
	}
	column, value, rest := o[0].column, position[0], o[1:].after(position[1:])
	switch {
	case value == nil && o[0].descending:
		return clause("("+column+" IS NOT NULL OR ?)", rest)
	case value == nil:
		return clause("("+column+" IS NULL AND ?)", rest)
	}
	past := clause("("+column+" "+sign+" ? OR ("+column+" = ? AND ?))", value, value, rest)
	if o[0].descending {
		return clause("("+column+" IS NOT NULL AND ?)", past)
	}
	return clause("("+column+" IS NULL OR ?)", past)
}

// cursor is a position in an order. It holds the row's keys, so it outlives the row.
type cursor[V any] struct {
	Order string `json:"o"`
	Keys  []V    `json:"k"`
}

// signature tells orders apart, without showing their SQL.
func (o ordering[T]) signature() string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(o.String())))
}

func (o ordering[T]) cursor(row *T) string {
	c := cursor[any]{Order: o.signature()}
	for _, key := range o {
		value := key.of(row)
		// PostgreSQL answers in its session's zone, which is no part of a position.
		if t, ok := value.(time.Time); ok {
			value = t.UTC()
		} else if t, ok := value.(*time.Time); ok && t != nil {
			value = t.UTC()
		}
		c.Keys = append(c.Keys, value)
	}
	text, _ := json.Marshal(c) // Stored values always marshal.
	return base64.RawURLEncoding.EncodeToString(text)
}

// position reads a cursor.
func (o ordering[T]) position(text string) ([]any, error) {
	malformed := fault.New(fault.BadInput, "is not a cursor; pass a startCursor, endCursor or cursor of this connection")
	var c cursor[json.RawMessage]
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &c) != nil || c.Order == "" {
		return nil, malformed
	}
	if c.Order != o.signature() {
		return nil, fault.New(fault.BadInput, "is a cursor of another connection or order; keep orderBy the same while paging, or start again without a cursor")
	}
	if len(c.Keys) != len(o) {
		return nil, malformed
	}
	position := make([]any, len(o))
	for i, key := range o {
		var ok bool
		if position[i], ok = key.parse(c.Keys[i]); !ok {
			return nil, malformed
		}
	}
	return position, nil
}
