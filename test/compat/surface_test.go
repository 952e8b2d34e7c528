package compat

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/config"
	"infergate/test/harness"
)

var release = flag.Bool("release", false, "add what this build offers to the lists in testdata, as it is about to be released")

// released returns the lines of a list in testdata. Lines are added to those, and never removed.
func released(t *testing.T, list string) []string {
	text, err := os.ReadFile(filepath.Join("testdata", list))
	require.NoError(t, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// keeps fails for each line of a released list that this build does not offer.
func keeps(t *testing.T, list string, offered []string) {
	if *release {
		all := slices.Compact(slices.Sorted(slices.Values(append(released(t, list), offered...))))
		require.NoError(t, os.WriteFile(filepath.Join("testdata", list), []byte(strings.Join(all, "\n")+"\n"), 0o644))
	}
	lines := released(t, list)
	require.NotEmpty(t, lines)
	assert.Empty(t, slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(offered, line) }), "released, and now gone")
}

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) +[A-Z]`)
	helpFlag    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S)?`)
)

// commands lists a command, its flags and all below it, as its help shows them.
func commands(t *testing.T, path ...string) []string {
	help, err := harness.Command(t, append(slices.Clone(path), "--help")...).Output()
	require.NoError(t, err)
	_, usage, _ := strings.Cut(string(help), "Usage:\n")
	subcommands, flags, _ := strings.Cut(usage, "Flags:\n")
	subcommands, _, _ = strings.Cut(subcommands, "Examples:\n")
	name := strings.Join(append([]string{"infergate"}, path...), " ")
	lines := []string{name}
	for _, match := range helpFlag.FindAllStringSubmatch(flags, -1) {
		value := map[bool]string{true: " VALUE"}[match[3] != ""]
		for _, spelling := range strings.Fields(match[1] + " " + match[2]) {
			lines = append(lines, name+" "+spelling+value)
		}
	}
	for _, match := range helpCommand.FindAllStringSubmatch(subcommands, -1) {
		if match[1] != "infergate" && match[1] != "help" {
			lines = append(lines, commands(t, append(slices.Clone(path), match[1])...)...)
		}
	}
	return lines
}

func TestReleasedCommandsAndFlagsStay(t *testing.T) {
	t.Parallel()
	keeps(t, "commands.txt", commands(t))
}

// keys lists the keys of the configuration file below a path, each with the kind of its value.
func keys(path string, of reflect.Type) (lines []string) {
	switch of.Kind() {
	case reflect.Pointer:
		return keys(path, of.Elem())
	case reflect.Slice:
		return keys(path+"[]", of.Elem())
	case reflect.Map:
		return keys(path+".*", of.Elem())
	case reflect.Struct:
		for field := range of.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "-" {
				lines = append(lines, keys(strings.Trim(path+"."+name, "."), field.Type)...)
			}
		}
		return lines
	}
	return []string{path + ": " + of.Name()}
}

func TestReleasedConfigurationKeysStay(t *testing.T) {
	keeps(t, "configuration.txt", keys("", reflect.TypeFor[config.Config]()))
}

func TestReleasedRoutesAndMetricsStay(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("m")
	for _, route := range released(t, "routes.txt") {
		method, path, _ := strings.Cut(strings.Replace(route, "{id}", id, 1), " ")
		var body any
		if method == http.MethodPost {
			body = harness.Object{"model": "m", "prompt": "a", "max_tokens": 1, "query": "{ __typename }"}
		}
		// The simulator lacks many routes. That it was asked shows that the gateway let the request through.
		reply := s.Fetch(method, path, body)
		assert.True(t, reply.Status == http.StatusOK || reply.Header.Get("X-Simulator-Replica") != "", "%s: %d %s", route, reply.Status, reply.Body)
	}

	series := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^(infergate_\w+)(\{.*\})? `).FindAllStringSubmatch(s.Fetch(http.MethodGet, "/metrics", nil).Body, -1) {
		series[match[1]] = true
		for _, label := range regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(match[2], -1) {
			series[fmt.Sprintf("%s{%s}", match[1], label[1])] = true
		}
	}
	keeps(t, "metrics.txt", slices.Collect(maps.Keys(series)))
}
