package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// maxDepth is that of encoding/json.
const maxDepth = 10_000

// scanner steps over JSON and checks it, without building anything. After a method has returned false,
// at is where the text went wrong.
type scanner struct {
	data  []byte
	at    int
	depth int
	// checked says that the data is known to be valid, so that strings need only be stepped over.
	checked bool
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// take steps over c if it comes next, after any white space.
func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) value() bool {
	switch s.peek() {
	case '"':
		return s.text()
	case '{':
		return s.object(func(member) bool { return true })
	case '[':
		return s.list('[', ']', s.value)
	case 't':
		return s.word("true")
	case 'f':
		return s.word("false")
	case 'n':
		return s.word("null")
	}
	return s.number()
}

// member locates one field of an object: its quoted key, and its value.
type member struct{ key, keyEnd, value, end int }

func (s *scanner) object(visit func(member) bool) bool {
	return s.list('{', '}', func() bool {
		var m member
		s.peek()
		if m.key = s.at; !s.text() {
			return false
		}
		if m.keyEnd = s.at; !s.take(':') {
			return false
		}
		s.peek()
		if m.value = s.at; !s.value() {
			return false
		}
		m.end = s.at
		return visit(m)
	})
}

func (s *scanner) list(opening, closing byte, item func() bool) bool {
	if s.depth++; s.depth > maxDepth || !s.take(opening) {
		return false
	}
	for first := true; !s.take(closing); first = false {
		if (!first && !s.take(',')) || !item() {
			return false
		}
	}
	s.depth--
	return true
}

func (s *scanner) text() bool {
	if !s.take('"') {
		return false
	}
	if s.checked {
		s.at += closingQuote(s.data[s.at:]) + 1
		return true
	}
	for {
		s.at += plainRun(s.data[s.at:])
		switch {
		case s.oneOf(`"`):
			return true
		case !s.oneOf(`\`):
			return false
		case s.oneOf("u"):
			for range 4 {
				if !s.oneOf("0123456789abcdefABCDEF") {
					return false
				}
			}
		case !s.oneOf(`n"\t/rbf`):
			return false
		}
	}
}

// closingQuote finds the end of a valid string: the first quote after an even number of backslashes.
func closingQuote(text []byte) int {
	for at := 0; ; at++ {
		at += bytes.IndexByte(text[at:], '"')
		if backslashes := at - len(bytes.TrimRight(text[:at], `\`)); backslashes%2 == 0 {
			return at
		}
	}
}

// plainRun counts the bytes before the first quote, backslash or control character. Prompts are nearly
// all of a request, so it tests eight bytes at a time.
func plainRun(data []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	rest := data
	for ; len(rest) >= 8; rest = rest[8:] {
		x := binary.LittleEndian.Uint64(rest)
		// A byte below 0x80 gets its high bit from a subtraction only if it is below what is subtracted.
		if found := ((x - ones*' ') | (x ^ ones*'"' - ones) | (x ^ ones*'\\' - ones)) &^ x & highs; found != 0 {
			return len(data) - len(rest) + bits.TrailingZeros64(found)/8
		}
	}
	for len(rest) > 0 && rest[0] >= ' ' && rest[0] != '"' && rest[0] != '\\' {
		rest = rest[1:]
	}
	return len(data) - len(rest)
}

func (s *scanner) number() bool {
	s.oneOf("-")
	if !s.oneOf("0") && !s.digits() {
		return false
	}
	if s.oneOf(".") && !s.digits() {
		return false
	}
	if s.oneOf("eE") {
		s.oneOf("+-")
		return s.digits()
	}
	return true
}

func (s *scanner) digits() bool {
	start := s.at
	for s.at < len(s.data) && s.data[s.at]-'0' <= 9 {
		s.at++
	}
	return s.at > start
}

func (s *scanner) word(word string) bool {
	if !bytes.HasPrefix(s.data[s.at:], []byte(word)) {
		return false
	}
	s.at += len(word)
	return true
}

// oneOf steps over the very next byte if it is in set.
func (s *scanner) oneOf(set string) bool {
	for i := 0; s.at < len(s.data) && i < len(set); i++ {
		if s.data[s.at] == set[i] {
			s.at++
			return true
		}
	}
	return false
}
