package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// manualExample finds an operation in a page, and the answer to it if a block of JSON follows at once.
var manualExample = regexp.MustCompile("(?m)^```graphql\n([^`]+)```\n(?:\n```json\n([^`]+)```\n)?")

func TestTheManualsExamplesRunInOrder(t *testing.T) {
	t.Parallel()
	// Some pages speak of a deployment that the reader has already.
	for page, existing := range map[string]string{
		"concepts.md": "", "api.md": "", "scaling.md": "", "rollouts.md": "chat", "gateway.md": "tiny", "failover.md": "chat",
		"models.md": "chat", "budgets.md": "chat",
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", page))
			require.NoError(t, err)
			examples := manualExample.FindAllStringSubmatch(string(text), -1)
			require.NotEmpty(t, examples)
			require.Len(t, examples, strings.Count(string(text), "```graphql"), "an example would be skipped")

			s := harness.Start(t)
			if existing != "" {
				s.Deploy(existing)
			}
			for _, example := range examples {
				runManualExample(t, s.Client, example[1], example[2])
			}
		})
	}
}

var (
	manualLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	manualHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors  = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(harness.Root(), "docs", "*.md"))
	require.NoError(t, err)
	guides, _ := filepath.Glob(filepath.Join(harness.Root(), "docs", "guides", "*.md"))
	for _, page := range append(append(pages, guides...), filepath.Join(harness.Root(), "README.md"), filepath.Join(harness.Root(), "CONTRIBUTING.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range manualLink.FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); assert.NoError(t, err, page) && link[2] != "" {
				assert.Contains(t, anchorsOf(t, target), link[2], page)
			}
		}
	}
}

func anchorsOf(t *testing.T, page string) (anchors []string) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, heading := range manualHeading.FindAllStringSubmatch(string(text), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

// runManualExample wants the answer that the page shows, or else no error. A query or a subscription may take a
// while to get there, as it would for a reader.
func runManualExample(t *testing.T, c *harness.Client, operation, shown string) {
	t.Helper()
	send := func() string { return c.Fetch(http.MethodPost, "/graphql", object{"query": operation}).Body }
	switch {
	case strings.Contains(operation, "$from"):
		c.Must(operation, object{"from": time.Now().AddDate(0, 0, -1)})
	case shown == "":
		c.Must(operation)
	case strings.HasPrefix(operation, "mutation"):
		require.NoError(t, answersAsShown(t, shown, send()), operation)
	case strings.HasPrefix(operation, "subscription"):
		for _, transport := range harness.Transports {
			c.Subscribe(transport, operation).Until(func(data gjson.Result) bool {
				return answersAsShown(t, shown, `{"data": `+data.Raw+`}`) == nil
			})
		}
	default:
		harness.Eventually(t, func() error { return answersAsShown(t, shown, send()) })
	}
}

func answersAsShown(t *testing.T, shown, answer string) error {
	t.Helper()
	var want, got any
	require.NoError(t, json.Unmarshal([]byte(shown), &want), shown)
	require.NoError(t, json.Unmarshal([]byte(answer), &got), answer)
	if !assert.ObjectsAreEqual(want, elideAsShown(want, got)) {
		return fmt.Errorf("the page shows\n%s\nbut the answer is\n%s", shown, answer)
	}
	return nil
}

// elideAsShown puts "…" for each value of got that is not null, and for which the page has that.
func elideAsShown(shown, got any) any {
	switch got := got.(type) {
	case nil:
		return nil
	case map[string]any:
		fields, _ := shown.(map[string]any)
		for key, value := range got {
			got[key] = elideAsShown(fields[key], value)
		}
	case []any:
		items, _ := shown.([]any)
		for i := range min(len(items), len(got)) {
			got[i] = elideAsShown(items[i], got[i])
		}
	}
	if shown == "…" {
		return shown
	}
	return got
}
