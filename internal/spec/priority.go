package spec

// Priority says who goes first when there is not room for all.
type Priority string

// The priorities.
const (
	High   Priority = "HIGH"
	Normal Priority = "NORMAL"
	Low    Priority = "LOW"
	// Background is that of a batch's lines. No credential has it.
	Background Priority = "BACKGROUND"
)

// Priorities is how many there are.
const Priorities = 4

// Rank is 0 for the highest priority. An empty priority ranks as NORMAL.
func (p Priority) Rank() int {
	switch p {
	case High:
		return 0
	case Low:
		return 2
	case Background:
		return 3
	}
	return 1
}

// Outranks reports whether p goes before the other priority.
func (p Priority) Outranks(other Priority) bool { return p.Rank() < other.Rank() }
