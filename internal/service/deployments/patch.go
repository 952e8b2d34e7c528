package deployments

// assign changes a field that cannot be cleared, if a value was given.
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
