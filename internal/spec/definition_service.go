package spec

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
)

// backendAIShell is the one in which Backend.AI runs a start_command.
const backendAIShell = "/bin/bash"

var (
	// shellOnlyStart matches a line that no program could be run for: it begins with an assignment or a builtin.
	shellOnlyStart = regexp.MustCompile(`^\s*(?:[A-Za-z_]\w*=|(?:cd|exec|export|set|source|ulimit|\.)\s|#)`)
	// shellPiece matches an escaped character, a quoted string, or a placeholder outside of quotes.
	shellPiece  = regexp.MustCompile(`(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$?\{(?:model_path|port)\}`)
	placeholder = regexp.MustCompile(`\{(?:model_path|port)\}`)
)

// take removes the entry with a key from pairs, and returns its value. That is nil if there is none.
func take(pairs *[]yamlPair, key string) (value *yaml.Node) {
	*pairs = slices.DeleteFunc(*pairs, func(p yamlPair) bool {
		if foldKey(p.key.Value) == key {
			value = cmp.Or(p.value.Alias, p.value)
		}
		return foldKey(p.key.Value) == key
	})
	return value
}

// readService reads a start_command as Backend.AI does, in a shell, if it can work only there or a shell is
// named. Any other string is split into words.
func (r *definitionReader) readService(at fault.Path, n *yaml.Node, s *Service) {
	pairs := r.pairs(n, foldKey)
	command, shell := take(&pairs, "startcommand"), take(&pairs, "shell")
	command = cmp.Or(take(&pairs, "command"), command) // its newer name
	r.readStruct(at, pairs, reflect.ValueOf(s).Elem())

	noShell := shell != nil && shell.Kind == yaml.ScalarNode && (shell.ShortTag() == "!!null" || shell.Value == "")
	if shell != nil && !noShell {
		r.read(at.Field("shell"), shell, reflect.ValueOf(&s.Shell).Elem())
	}
	if command == nil || command.ShortTag() == "!!null" {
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
		r.warn(command, `start_command runs without a shell, so its "$" stays as it is; to have it expanded, add "shell: %s"`, backendAIShell)
	}
}

// readHealthCheck reads Backend.AI's switch, enable. A check that does not have it is on.
func (r *definitionReader) readHealthCheck(at fault.Path, n *yaml.Node, h *HealthCheck) {
	pairs := r.pairs(n, foldKey)
	enable := take(&pairs, "enable")
	r.readStruct(at, pairs, reflect.ValueOf(h).Elem())
	var on *bool
	if enable != nil {
		r.read(at.Field("enable"), enable, reflect.ValueOf(&on).Elem())
	}
	switch {
	case on == nil:
	case !*on:
		*h = HealthCheck{}
		r.warn(enable, "health_check is off, so only the engine's own check, or else an open port, shows that a replica is ready")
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
