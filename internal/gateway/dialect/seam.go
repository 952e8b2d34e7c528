package dialect

import "strings"

// longestStop is how much of a stop string is looked for before the seam.
const longestStop = 256

// seam joins the text of a continuation to the text that the caller has.
type seam struct {
	// repeat is what the first piece may begin by saying again.
	repeat string
	// oneToken is true if repeat came in one event, so that a first piece equal to it may well be new.
	oneToken bool
	// overlap is what the caller has, and the engine is expected to make again.
	overlap string
	// stops has the rest of each stop string that the caller's text ends with the beginning of. The engine sees
	// that beginning as part of the prompt, and so would miss it.
	stops []stopRest
	// held is text that may turn out to be such a rest.
	held string
	// stopped is the stop string that has been met, if any.
	stopped string
}

type stopRest struct{ whole, rest string }

func newSeam(c *Continuation) seam {
	s := seam{overlap: c.overlap, oneToken: c.had.solidEvents == 1}
	if c.engine.MayRepeat && c.Route.Path == chatPath {
		s.repeat = c.Prefix
	}
	text := c.Prefix + c.overlap
	for _, stop := range c.stops() {
		for n := 1; n < min(len(stop), longestStop); n++ {
			if strings.HasSuffix(text, stop[:n]) {
				s.stops = append(s.stops, stopRest{stop, stop[n:]})
			}
		}
	}
	return s
}

// pass takes the next piece of text, and returns what to give the caller. last is true if no more text follows.
func (s *seam) pass(piece string, last bool) string {
	if piece != "" {
		piece = s.dropOverlap(s.dropRepeat(piece))
	}
	s.held += piece
	undecided := false
	for _, stop := range s.stops {
		if strings.HasPrefix(s.held, stop.rest) {
			s.stopped = stop.whole
			return ""
		}
		undecided = undecided || strings.HasPrefix(stop.rest, s.held)
	}
	if undecided && !last {
		return ""
	}
	piece, s.held, s.stops = s.held, "", nil
	return piece
}

func (s *seam) dropRepeat(piece string) string {
	repeat := s.repeat
	s.repeat = ""
	for _, form := range []string{repeat, strings.TrimLeft(repeat, " \n\t")} {
		if rest, ok := strings.CutPrefix(piece, form); ok && (rest != "" || !s.oneToken) {
			return rest
		}
	}
	return piece
}

func (s *seam) dropOverlap(piece string) string {
	for piece != "" && s.overlap != "" && piece[0] == s.overlap[0] {
		piece, s.overlap = piece[1:], s.overlap[1:]
	}
	if piece != "" {
		s.overlap = ""
	}
	return piece
}
