package platform

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// LastLineCount is how many lines of a program's output a replica's Problem quotes.
const LastLineCount = 10

// ProgressLines is how many of the latest lines are read for a replica's Progress.
const ProgressLines = 200

// WithLastLines adds the end of a program's output to the account of how it ended. The result is short,
// and is text that any database takes, whatever bytes the program wrote.
func WithLastLines(account, output string) string {
	const maxLine = 300
	output = strings.ToValidUTF8(strings.ReplaceAll(output, "\x00", ""), "\uFFFD")
	output = strings.TrimSpace(output)
	if output == "" {
		return account
	}
	lines := strings.Split(output, "\n")
	lines = lines[max(0, len(lines)-LastLineCount):]
	for i, line := range lines {
		if utf8.RuneCountInString(line) > maxLine {
			lines[i] = string([]rune(line)[:maxLine]) + "…"
		}
	}
	return account + "; its last lines:\n" + strings.Join(lines, "\n")
}

// WrongHealthStatus is the Problem of a replica whose program is up, but answers its health check with a
// status that waiting will not change.
func WrongHealthStatus(path string, status int) string {
	return fmt.Sprintf("answers its health check, GET %s, with %d; correct healthCheck.path, or see its logs", path, status)
}

// StillLoading is the Progress of a replica of which nothing is known but that its health check asks for time.
func StillLoading(path string, status int) string {
	return fmt.Sprintf("is starting: its health check, GET %s, answers %d", path, status)
}
