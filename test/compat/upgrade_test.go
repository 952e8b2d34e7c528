package compat

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

type object = harness.Object

func TestTheSubgraphIsTheReleasedOne(t *testing.T) {
	t.Parallel()
	words := func(program string) []string {
		cmd := harness.Command(t, "schema", "--subgraph")
		cmd.Path = program
		sdl, err := cmd.Output()
		require.NoError(t, err)
		return strings.Fields(regexp.MustCompile(`(?s)""".*?"""`).ReplaceAllString(string(sdl), "")) // descriptions may improve
	}
	assert.Equal(t, words(harness.Need(t, "INFERGATE_TEST_RELEASED")), words(harness.Binary(t)))
}

func TestAnUpgradeKeepsReplicasCredentialsAndRecords(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database, harness.Released())
		s.Must(`mutation { setProjectSecret(input: {name: "word", value: "a secret's value"}) { secret { id } } }`)
		input := object{
			"metadata": object{"name": "m"}, "replicaCount": 2, "options": object{"capture": object{}},
			"initialRevision": object{"modelRuntimeConfig": object{
				"runtimeVariantId": "simulator", "extraArgs": []string{"--show-env=WORD"},
				"environ": object{"entries": []object{{"name": "WORD", "secret": "word"}}},
			}},
		}
		const apply = `mutation($input: CreateDeploymentInput!) { applyDeployment(input: $input) { changed deployment { id } } }`
		id := s.Must(apply, object{"input": input}).Get("applyDeployment.deployment.id").Str
		s.AwaitStatus(id, "READY")
		token := s.Must(`mutation { createAccessToken(input: {modelDeploymentId: "m", expiresAt: "2999-01-01"}) { token } }`).Get("*.token").Str
		callers := []*harness.Client{s.As(token), s.NewKey("MEMBER", "default")}

		// ask has each caller chat, and waits until the deployment's records have so many requests in all.
		ask := func(total int64) {
			for _, caller := range callers {
				_, err := caller.Chat(t.Context(), harness.Prompt{Model: "m"})
				require.NoError(t, err)
			}
			const records = `query($from: DateTime!) { deployment(id: "m") { usage(from: $from) { requests } requestCaptures { totalCount } } }`
			s.Await(records, object{"from": time.Now().Add(-time.Hour)}, func(data gjson.Result) bool {
				var requests int64
				for _, point := range data.Get("deployment.usage.#.requests").Array() {
					requests += point.Int()
				}
				return requests == total && data.Get("deployment.requestCaptures.totalCount").Int() == total
			})
		}
		ask(2)
		const replicas = `replicas { nodes { id restartCount logs(tail: 100, timestamps: true) } }`
		firstLines := func() []string {
			var lines []string
			for _, r := range s.Deployment(id, replicas).Get("replicas.nodes").Array() {
				line, _, _ := strings.Cut(r.Get("logs").Str, "\n")
				lines = append(lines, r.Get("[id,restartCount]").Raw+line)
			}
			return lines
		}
		before := firstLines()
		require.Len(t, before, 2)

		s.Restart(harness.Upgraded())
		ask(4)
		assert.False(t, s.Must(apply, object{"input": input}).Get("applyDeployment.changed").Bool(), "the same file changes nothing")
		s.Scale(id, 3)
		s.AwaitField(id, `replicaState { running }`, "replicaState.running", "3")
		assert.Subset(t, firstLines(), before, "the old replicas run on")

		s.Act("restartDeployment", id)
		s.AwaitStatus(id, "READY")
		assert.Equal(t, "a secret's value", s.Fetch(http.MethodGet, "/d/"+id+"/v1/simulator", nil).Get("env.WORD").Str)
	})
}
