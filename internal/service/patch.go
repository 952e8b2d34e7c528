package service

// Patch is a field of an update that can be cleared: it is left alone unless Set.
type Patch[T any] struct {
	Value T
	Set   bool
}

// ApplyTo changes a field if the patch is set.
func (p Patch[T]) ApplyTo(field *T) {
	if p.Set {
		*field = p.Value
	}
}

// SetOrClear writes a column that may be null.
func SetOrClear[T any](value *T, set func(T), unset func()) {
	if value == nil {
		unset()
	} else {
		set(*value)
	}
}
