package deployments

// Patch is a field of an update that can be cleared: it is left alone unless Set.
type Patch[T any] struct {
	Value T
	Set   bool
}

func (p Patch[T]) applyTo(field *T) {
	if p.Set {
		*field = p.Value
	}
}

// assign is Patch for a field that cannot be cleared.
func assign[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// assignList is assign for a list, which an empty one clears.
func assignList[T any](field *[]T, given []T) {
	if given != nil {
		*field = given
	}
}
