package e2e

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCLISharesAModelAndReportsWhoPays(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.ok("project create shop")
	term.ok("deploy --engine simulator --name small --price 1/2 --share shop --max-concurrency 2 --max-attempts 2")
	term.ok("deploy --engine simulator --name small --max-concurrency 3")
	assert.Regexp(t, `Shared with: +shop\nPrice: +1/1/2\n`, term.ok("describe small"), "both are kept if omitted")
	assert.Contains(t, term.ok("share small none"), "none")
	assert.Contains(t, term.ok("price small 0/0/1000"), "0/0/1000")
	assert.Contains(t, term.fails("price small 3"), "INPUT/OUTPUT")

	term.stdin = "sk-test\n"
	term.ok("secret set cloud-key")
	term.ok("provider apply cloud http://127.0.0.1:1/v1/ --secret cloud-key")
	assert.Regexp(t, `cloud +default +http://127.0.0.1:1/v1 +cloud-key`, term.ok("provider list"))
	term.ok("model apply chat small,weight=3 provider=cloud,model=org/m,tier=1,price=1/4 --share shop")
	assert.Regexp(t, `chat +default +small +0 +3 +0/0/1000 +shop +true.*\nchat +default +cloud/org/m +1 +1 +1/1/4`, term.ok("model list -p default"))
	assert.Contains(t, term.fails("model apply chat small,spare"), "put a space between two targets")
	assert.Contains(t, term.fails("model apply chat smal"), "targets[0].deploymentId")
	assert.Contains(t, term.fails("provider delete cloud"), `"chat"`)

	assert.Contains(t, term.ok("project update shop --budget 5 --token-budget 10000000000 --period week"), "0 of 5, 0 of 10000000000 tokens this week")
	assert.Contains(t, term.fails("project update shop --period day"), "--period needs")
	made := term.json("key create =SUM(1) -p shop --role caller --models chat --budget 1 --priority low")
	app := term.server.As(made.Get("key").Str)
	awaitChatStatus(t, app, "chat", 200)
	assert.Regexp(t, `CALLER +shop.*\["chat"\].*LOW +0.016 of 1 this month`, term.ok("key list -p shop"))
	awaitReport(term.server.Client, 1, "MODEL")
	records, err := csv.NewReader(strings.NewReader(term.ok("usage --by project,credential,model -o csv --month " + time.Now().UTC().Format("2006-01")))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, []string{"project", "shop", "'=SUM(1)", "chat", "cost", "0.016"}, []string{records[0][0], records[1][0], records[1][1], records[1][2], records[0][9], records[1][9]})
	assert.EqualValues(t, 16, term.json("usage --deployment small --from 1h").Get("0.completionTokens").Int())
	assert.Contains(t, term.fails("usage --month 12/2026"), "2026-12")

	id := made.Get("apiKey.id").Str
	assert.JSONEq(t, `{"models": [], "budget": null}`, term.json("key update "+id+" --models none --budget none").Get("{models,budget}").Raw)
	awaitChatStatus(t, app, "chat", 404)
	term.ok("key update " + id + " --models all")
	awaitChatStatus(t, app, "chat", 200)
	term.ok("key delete " + id)
	assert.Contains(t, term.fails("model delete chat -p shop"), "has no virtual model")
	term.ok("model delete chat -p default")
	term.ok("provider delete cloud")
	term.ok("project delete shop")
}
