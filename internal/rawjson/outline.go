package rawjson

// maxOutline is room for the token counts of a batch of several thousand prompts.
const maxOutline = 4 << 20

// Outline takes a JSON object or list of any size, piece by piece, and keeps it with every inner list and every
// field's string emptied. Nested objects and their numbers stay, which is enough to read an answer's token counts
// wherever they stand. The zero Outline is ready for use.
type Outline struct {
	kept []byte
	// skipping counts the brackets that are open since an inner list began.
	skipping          int
	inString, escaped bool
	// keepString is true within a field's name.
	keepString bool
	// abandoned is true once the text has proved to be no object or list, or its outline too long.
	abandoned bool
}

// Write takes the next bytes.
func (o *Outline) Write(p []byte) {
	for len(p) > 0 && !o.abandoned {
		if o.inString {
			p = o.readString(p)
		} else {
			o.readByte(p[0])
			p = p[1:]
		}
		o.abandoned = o.abandoned || len(o.kept) > maxOutline
	}
}

// readString reads up to the next quote or backslash, and returns the rest.
func (o *Outline) readString(p []byte) []byte {
	n := 1
	if o.escaped {
		o.escaped = false
	} else if n += plainRun(p); n <= len(p) {
		o.inString, o.escaped = p[n-1] != '"', p[n-1] == '\\'
	} else {
		n = len(p)
	}
	if o.keepString {
		o.kept = append(o.kept, p[:n]...)
	}
	return p[n:]
}

func (o *Outline) readByte(c byte) {
	switch {
	case o.skipping > 0:
		switch c {
		case '"':
			o.inString, o.keepString = true, false
		case '[':
			o.skipping++
		case ']':
			o.skipping--
		}
	case c == ' ' || c == '\n' || c == '\r' || c == '\t':
	case len(o.kept) == 0:
		o.kept, o.abandoned = append(make([]byte, 0, 512), c), c != '{' && c != '['
	case c == '[':
		o.kept, o.skipping = append(o.kept, "[]"...), 1
	case c == '"' && o.kept[len(o.kept)-1] == ':':
		o.kept, o.inString, o.keepString = append(o.kept, `""`...), true, false
	case c == '"':
		o.kept, o.inString, o.keepString = append(o.kept, c), true, true
	default:
		o.kept = append(o.kept, c)
	}
}

// Bytes returns the outline of what has been written, or nil if there is none.
func (o *Outline) Bytes() []byte {
	if o.abandoned {
		return nil
	}
	return o.kept
}
