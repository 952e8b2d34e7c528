package spec

import (
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"infergate/internal/fault"
)

// The pre-start actions.
const (
	ActionRunCommand    = "run_command"
	ActionWriteFile     = "write_file"
	ActionWriteTempfile = "write_tempfile"
	ActionMkdir         = "mkdir"
	ActionLog           = "log"
)

// actionArguments lists the arguments that each action needs, and those that it may have.
var actionArguments = map[string]struct{ needed, optional []string }{
	ActionRunCommand:    {[]string{"command"}, []string{"echo"}},
	ActionWriteFile:     {[]string{"filename", "body"}, []string{"mode", "append"}},
	ActionWriteTempfile: {[]string{"body"}, []string{"mode"}},
	ActionMkdir:         {[]string{"path"}, nil},
	ActionLog:           {[]string{"message"}, []string{"debug"}},
}

var fileMode = regexp.MustCompile(`^[0-7]{3,4}$`)

// ActionArgs has the arguments of every pre-start action.
type ActionArgs struct {
	Command  []string `json:"command,omitzero"`
	Echo     *bool    `json:"echo,omitzero"`
	Filename string   `json:"filename,omitzero"`
	Body     []string `json:"body,omitzero"`
	Mode     string   `json:"mode,omitzero"`
	Append   bool     `json:"append,omitzero"`
	Path     string   `json:"path,omitzero"`
	Message  string   `json:"message,omitzero"`
	Debug    bool     `json:"debug,omitzero"`
}

// Arguments checks the action, and returns its arguments.
func (a PreStartAction) Arguments() (args ActionArgs, err error) {
	takes, ok := actionArguments[a.Action]
	if !ok {
		return args, fault.At(fault.BadInput, "action", "is %q, but must be %s",
			a.Action, fault.List("or", slices.Sorted(maps.Keys(actionArguments))))
	}
	var problems fault.Problems
	known, fields := slices.Concat(takes.needed, takes.optional), JSONFields(reflect.TypeOf(args))
	for _, key := range slices.Sorted(maps.Keys(a.Args)) {
		if at := keyPath("args", key); !slices.Contains(known, key) {
			problems.Add(at, "is not an argument of %s, which takes %s", a.Action, fault.List("and", known))
		} else if convertJSON(Object{key: a.Args[key]}, &args) != nil {
			problems.Add(at, "must be %s", argumentKind(fields[key].Type))
		}
	}
	for _, key := range takes.needed {
		if value := a.Args[key]; value == nil || value == "" || key == "command" && args.Command != nil && len(args.Command) == 0 {
			problems.Add(keyPath("args", key), "is missing, but %s needs it", a.Action)
		}
	}
	if args.Mode != "" && !fileMode.MatchString(args.Mode) {
		problems.Add("args.mode", `is %q, but must be octal digits such as "644"`, args.Mode)
	}
	return args, problems.Err()
}

func argumentKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list of strings"
	case reflect.Pointer:
		return DescribeType(t.Elem())
	}
	return DescribeType(t)
}

// Serving returns the index of the model that runs: the first with a service, or else the first.
func (d Definition) Serving() int {
	return max(0, slices.IndexFunc(d.Models, func(m ModelConfig) bool { return !reflect.ValueOf(m.Service).IsZero() }))
}

// Model returns the model that runs, which is empty if there is none.
func (d Definition) Model() ModelConfig {
	if len(d.Models) == 0 {
		return ModelConfig{}
	}
	return d.Models[d.Serving()]
}

// HasCommand reports whether the service has a command of its own, rather than the engine's.
func (s Service) HasCommand() bool {
	return s.StartCommand != nil || s.Args != nil || s.Commands != nil
}

// Validate checks the form of each model.
func (d Definition) Validate() error {
	var c layerCheck
	for i, m := range d.Models {
		at := fault.Path("models").Index(i)
		c.text(at.Field("name"), m.Name)
		if p := m.ModelPath; p != nil && (*p == "" || leavesFolder(*p)) {
			c.Add(at.Field("modelPath"), `is %q, but must be a path without ".."`, *p)
		}
		c.service(at.Field("service"), m.Service)
	}
	c.passableStrings(d)
	return c.Err()
}

func (c *layerCheck) service(at fault.Path, s Service) {
	for i, action := range s.PreStartActions {
		_, err := action.Arguments()
		c.Merge(at.Field("preStartActions").Index(i), err)
	}
	c.oneOf(at, map[string]bool{"startCommand": s.StartCommand != nil, "args": s.Args != nil, "commands": s.Commands != nil})
	c.command(at.Field("startCommand"), s.StartCommand)
	c.command(at.Field("commands"), s.Commands)
	c.text(at.Field("shell"), s.Shell)
	c.between(at.Field("port"), s.Port, 1, 65535)

	at, h := at.Field("healthCheck"), s.HealthCheck
	c.oneOf(at, map[string]bool{"path": h.Path != nil, "command": h.Command != nil})
	c.command(at.Field("command"), h.Command)
	if h.Path != nil {
		if _, err := url.ParseRequestURI(*h.Path); err != nil || !strings.HasPrefix(*h.Path, "/") || strings.Contains(*h.Path, " ") {
			c.Add(at.Field("path"), `is %q, but must be a path such as "/health"`, *h.Path)
		}
	}
	c.between(at.Field("port"), h.Port, 1, 65535)
	c.between(at.Field("expectedStatusCode"), h.ExpectedStatusCode, 200, 599)
	c.between(at.Field("maxRetries"), h.MaxRetries, 1, 1_000_000)
	c.seconds(at.Field("interval"), h.Interval, false)
	c.seconds(at.Field("maxWaitTime"), h.MaxWaitTime, false)
	c.seconds(at.Field("initialDelay"), h.InitialDelay, true)
}

func (c *layerCheck) command(at fault.Path, words []string) {
	if words != nil && (len(words) == 0 || strings.TrimSpace(words[0]) == "") {
		c.Add(at, "is empty, but must begin with what to run")
	}
}

func (c *layerCheck) seconds(at fault.Path, s *float64, mayBeZero bool) {
	const day = 24 * 60 * 60
	switch {
	case s == nil, *s > 0 && *s <= day, *s == 0 && mayBeZero:
	case mayBeZero:
		c.Add(at, "is %v, but must be from 0 to %d seconds", *s, day)
	default:
		c.Add(at, "is %v, but must be above 0 and at most %d seconds", *s, day)
	}
}
