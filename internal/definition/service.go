package definition

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/yamlfile"
)

// backendAIShell is the shell in which Backend.AI runs a start_command.
const backendAIShell = "/bin/bash"

var (
	// shellOnlyStart matches a line that begins with an assignment or a builtin, so that its first word is no program.
	shellOnlyStart = regexp.MustCompile(`^\s*(?:[A-Za-z_]\w*=|(?:cd|exec|export|set|source|ulimit|\.)\s|#)`)
	// shellPiece matches an escaped character, a quoted string, or a placeholder outside of quotes.
	shellPiece  = regexp.MustCompile(`(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$?\{(?:model_path|port)\}`)
	placeholder = regexp.MustCompile(`\{(?:model_path|port)\}`)
)

// take removes the entry with a folded key from entries, and returns its value, or nil if there is no such entry.
func take(entries *[]yamlfile.Entry, key string) (value *yaml.Node) {
	*entries = slices.DeleteFunc(*entries, func(e yamlfile.Entry) bool {
		if foldKey(e.Key) == key {
			value = cmp.Or(e.Value.Alias, e.Value)
		}
		return foldKey(e.Key) == key
	})
	return value
}

// readService reads a service. Backend.AI runs every start_command string in a shell. Here it gets a shell only if
// it needs one or the file names one, and is otherwise split into words.
func (r *reader) readService(at fault.Path, n *yaml.Node, s *spec.Service) {
	entries := r.entries(n, foldKey)
	command, shell := take(&entries, "startcommand"), take(&entries, "shell")
	command = cmp.Or(take(&entries, "command"), command) // Backend.AI's newer name for it
	r.readStruct(at, entries, reflect.ValueOf(s).Elem())

	noShell := shell != nil && shell.Kind == yaml.ScalarNode && (yamlfile.IsNull(shell) || shell.Value == "")
	if shell != nil && !noShell {
		r.read(at.Field("shell"), shell, reflect.ValueOf(&s.Shell).Elem())
	}
	if command == nil || yamlfile.IsNull(command) {
		return
	}
	line, isLine := command.Value, command.Kind == yaml.ScalarNode
	if isLine && !noShell && s.Commands == nil && (s.Shell != nil || shellOperator(line) != "" || shellOnlyStart.MatchString(line)) {
		r.lines[at.Field("commands")] = command.Line
		s.Commands, s.Shell = []string{quotePlaceholders(line)}, cmp.Or(s.Shell, new(backendAIShell))
		return
	}
	if s.Commands == nil {
		s.Shell = nil // Backend.AI quotes each word of a list, so its shell changes nothing
	}
	r.read(at.Field("startCommand"), command, reflect.ValueOf(&s.StartCommand).Elem())
	if isLine && !noShell && expands(line) {
		r.warn(command.Line, `start_command runs without a shell, so its "$" stays as it is; to have it expanded, add "shell: %s"`, backendAIShell)
	}
}

// readHealthCheck reads a health check with Backend.AI's key "enable". A check without that key is on.
func (r *reader) readHealthCheck(at fault.Path, n *yaml.Node, h *spec.HealthCheck) {
	entries := r.entries(n, foldKey)
	enable := take(&entries, "enable")
	r.readStruct(at, entries, reflect.ValueOf(h).Elem())
	var on *bool
	if enable != nil {
		r.read(at.Field("enable"), enable, reflect.ValueOf(&on).Elem())
	}
	switch {
	case on == nil:
	case !*on:
		*h = spec.HealthCheck{}
		r.warn(enable.Line, "health_check is off, so only the engine's own check, or else an open port, shows that a replica is ready")
	case h.Path == nil && h.Command == nil:
		h.Path = new("/health")
	}
}

// shellOperator returns the first word of a line that only a shell gives a meaning to, or "".
func shellOperator(line string) string {
	words, _ := shellquote.Split(line)
	for _, word := range strings.Fields(line) {
		if slices.Contains([]string{"&&", "||", "|", ">", ">>", ";"}, word) && slices.Contains(words, word) {
			return word
		}
	}
	return ""
}

// expands reports whether a shell would expand a "$" of the line.
func expands(line string) bool {
	return strings.Contains(shellPiece.ReplaceAllStringFunc(line, func(piece string) string {
		if piece[0] == '\\' || piece[0] == '\'' {
			return ""
		}
		return piece
	}), "$")
}

// quotePlaceholders puts each placeholder within double quotes, so that a path with spaces stays one word.
func quotePlaceholders(line string) string {
	return shellPiece.ReplaceAllStringFunc(line, func(piece string) string {
		switch piece[0] {
		case '{':
			return `"` + piece + `"`
		case '\'':
			return placeholder.ReplaceAllString(piece, `'"$0"'`)
		}
		return piece
	})
}
