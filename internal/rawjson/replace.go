package rawjson

// Replacer gives a field another text, in JSON of any size that passes piece by piece. It looks at an object's own
// fields, and at those of its field called Within. Whatever stands between objects passes as it is.
type Replacer struct {
	Name, Within string
	// Value is JSON.
	Value []byte
	// Lines is true if no object spans lines, so that a broken one spoils no other.
	Lines bool

	depth                       int
	inString, escaped, dropping bool
	// text is the beginning of the latest string, and field that of the one before the latest colon, until its value begins.
	text, field []byte
	within      bool
}

// Append adds the next bytes to out, with the field's text replaced.
func (r *Replacer) Append(out, p []byte) []byte {
	for _, c := range p {
		switch {
		case c == '\n' && r.Lines:
			r.depth, r.inString, r.escaped, r.dropping = 0, false, false, false
		case r.inString:
			r.inString, r.escaped = r.escaped || c != '"', !r.escaped && c == '\\'
			if r.dropping {
				r.dropping = r.inString
				continue
			}
			if r.inString && len(r.text) <= max(len(r.Name), len(r.Within)) {
				r.text = append(r.text, c)
			}
		case c == '"' && r.depth > 0:
			r.dropping = string(r.field) == r.Name && (r.depth == 1 || r.depth == 2 && r.within)
			if r.inString, r.text, r.field = true, r.text[:0], nil; r.dropping {
				out = append(out, r.Value...)
				continue
			}
		case c == ':':
			r.field = r.text
		case c == '{' || c == '[':
			if r.depth++; r.depth == 2 {
				r.within = r.Within != "" && string(r.field) == r.Within
			}
			r.field = nil
		case c == '}' || c == ']':
			r.depth, r.field = max(0, r.depth-1), nil
		case c == ',':
			r.field = nil
		}
		out = append(out, c)
	}
	return out
}
