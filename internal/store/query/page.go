package query

import "infergate/internal/fault"

const (
	defaultPageSize = 20
	maxPageSize     = 500
)

// Paging has a connection's arguments for paging. What is nil was not given.
type Paging struct {
	First, Last, Limit, Offset *int
	After, Before              *string
}

// window is Paging in one form for its three modes.
type window struct {
	size, offset int
	backward     bool
	cursor       *string
	cursorName   fault.Path
}

func (p Paging) window() (window, error) {
	var problems fault.Problems
	var used []fault.Path
	w := window{size: defaultPageSize}
	mode := func(sizeName fault.Path, size *int, otherName fault.Path, other bool) bool {
		switch {
		case size != nil:
			used, w.size = append(used, sizeName), *size
			if *size < 0 || *size > maxPageSize {
				problems.Add(sizeName, "is %d, but must be from 0 to %d", *size, maxPageSize)
			}
		case other:
			used = append(used, otherName)
		}
		return size != nil || other
	}
	if mode("first", p.First, "after", p.After != nil) {
		w.cursor, w.cursorName = p.After, "after"
	}
	if mode("last", p.Last, "before", p.Before != nil) {
		w.cursor, w.cursorName, w.backward = p.Before, "before", true
	}
	if mode("limit", p.Limit, "offset", p.Offset != nil) && p.Offset != nil {
		w.offset = *p.Offset
		if w.offset < 0 {
			problems.Add("offset", "is %d, but must be at least 0", w.offset)
		}
	}
	for i := 1; i < len(used); i++ {
		problems.Add(used[i], "cannot be used with %s; page by first and after, by last and before, or by limit and offset", used[0])
	}
	return w, problems.Err()
}
