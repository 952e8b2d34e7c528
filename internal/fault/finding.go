package fault

import "fmt"

// Severity says how a check of the installation came out.
type Severity string

// The severities.
const (
	Fine    Severity = "OK"
	Worry   Severity = "WARNING"
	Failure Severity = "FAILED"
)

// Finding is the result of one such check. Unless it is Fine, its message says what to do.
type Finding struct {
	Subject  string
	Severity Severity
	Message  string
}

// Found returns a finding with a formatted message.
func Found(severity Severity, subject, format string, args ...any) Finding {
	return Finding{subject, severity, fmt.Sprintf(format, args...)}
}
