package deployer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/spec"
)

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(data)
}

func TestEveryExampleBuildsAndIsListed(t *testing.T) {
	files, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	page := readFile(t, "../../docs/engines.md")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			assert.Contains(t, page, "../examples/"+filepath.Base(file))
			example := read[spec.Deployment](t, readFile(t, file))
			group, around := cluster, deployer.Surroundings{Linked: example.Source != nil}
			if filepath.Base(file) == "custom.yaml" {
				group = laptop
			}
			if example.Revision != nil {
				built := mustBuild(t, input(group, *example.Revision))
				assert.Subset(t, []string{deployer.WarnModelNotPinned}, codes(built.Warnings))
				around.Revision = &built.Spec
			}
			warnings, err := deployer.CheckComponents(example.Components, example.DisabledComponents, around)
			require.NoError(t, err)
			assert.Subset(t, []string{deployer.WarnComponentNeeds}, codes(warnings))
		})
	}
}

// row returns the cells of the table row that begins with the given one.
func row(t *testing.T, page, first string) []string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(first) + ` \| (.*) \|$`).FindStringSubmatch(page)
	require.NotNil(t, match, "docs/engines.md has no row for %s", first)
	return strings.Split(match[1], " | ")
}

func TestTheDocsSayWhatEachEngineSupports(t *testing.T) {
	page := readFile(t, "../../docs/engines.md")
	check := func(field string, has func(*engine.Engine) bool) {
		cells := row(t, page, "`"+strings.TrimPrefix(field, "modelRuntimeConfig.")+"`")
		require.Len(t, cells, len(engine.All()), field)
		for i, e := range engine.All() {
			assert.Equal(t, has(e), cells[i] == "yes", "%s of %s", field, e.Name)
		}
	}
	for _, o := range engine.Options {
		check(string(o), func(e *engine.Engine) bool { return e.Takes(o) || o == engine.ServedName && e == engine.Custom })
	}
	for _, f := range []engine.Feature{engine.ModelVersion, engine.Adapters, engine.WeightReload, engine.KVEvents, engine.MultiNode, engine.Buckets} {
		check(string(f), func(e *engine.Engine) bool { return e.Has(f) })
	}
	check("prefill", func(e *engine.Engine) bool { return e.Handover != "" })
	for _, e := range engine.All() {
		assert.Contains(t, page, e.DefaultImage())
	}
	for _, c := range deployer.Components() {
		row(t, page, "`"+c.Name+"`")
	}
}

func TestTheDocsListEveryWarning(t *testing.T) {
	page := readFile(t, "../../docs/engines.md")
	sources, err := filepath.Glob("../service/*.go")
	require.NoError(t, err)
	code := regexp.MustCompile(`(?:Warn\w+ += |\.warn\()"([A-Z_]+)"`)
	for _, source := range append(sources, "warnings.go", "../platform/local/host.go") {
		for _, match := range code.FindAllStringSubmatch(readFile(t, source), -1) {
			row(t, page, "`"+match[1]+"`")
		}
	}
}
