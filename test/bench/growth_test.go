package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

var databases = map[string]harness.Option{"sqlite": harness.SQLite(), "postgres": harness.Postgres()}

// cpuOf returns the milliseconds of CPU that work takes, in the server and in PostgreSQL together.
func cpuOf(b *testing.B, s *harness.Server, times int, work func()) float64 {
	work() // so that the connections are there
	pids := append(s.Backends(), s.PID())
	before := harness.CPUTime(b, pids...)
	for range times {
		work()
	}
	return (harness.CPUTime(b, pids...) - before).Seconds() * 1000 / float64(times)
}

// The mutations of BenchmarkGrowth. Each has %[1]d where it needs a number of its own.
const (
	newToken      = `createAccessToken(input: {modelDeploymentId: "d0", name: "t%[1]d", expiresAt: "2999-01-01"}) { token }`
	newKey        = `createApiKey(input: {userName: "u%[1]d", role: VIEWER, projectId: "default"}) { key }`
	newSecret     = `setProjectSecret(input: {name: "unused", value: "%[1]d"}) { secret { id } }`
	newTags       = `updateDeployment(input: {id: "d0", tags: ["%[1]d"]}) { changed }`
	newDeployment = `createDeployment(input: {metadata: {name: "d%[1]d"}, replicaCount: 0,
		initialRevision: {modelRuntimeConfig: {runtimeVariantId: "simulator", environ: {entries: [{name: "A", secret: "used"}]}}}}) { changed }`
)

// grown returns a server with n tokens and keys, and a fifth as many deployments and subscriptions to others than d0.
func grown(b *testing.B, database harness.Option, n int) *harness.Server {
	s := harness.Start(b, database)
	s.Must(`mutation { setProjectSecret(input: {name: "used", value: "a"}) { secret { id } } }`)
	repeat := func(mutation string, times int) {
		for first := 0; first < times; first += 50 {
			var text strings.Builder
			for i := first; i < first+50; i++ {
				fmt.Fprintf(&text, "a%[1]d: "+mutation, i)
			}
			s.Must("mutation {" + text.String() + "}")
		}
	}
	repeat(newDeployment, n/5)
	repeat(newToken, n)
	repeat(newKey, n)
	for i := 1; i < n/5; i++ {
		s.Subscribe(harness.SSE, fmt.Sprintf(`subscription { deploymentChanged(id: "d%d") { name } }`, i)).Next()
	}
	return s
}

func BenchmarkGrowth(b *testing.B) {
	for name, database := range databases {
		b.Run(name, func(b *testing.B) {
			large, small, number := grown(b, database, 10_000), grown(b, database, 1000), 1_000_000
			for _, mutation := range []string{newToken, newKey, newSecret, newTags, newDeployment} {
				cost := func(s *harness.Server) func() float64 {
					return func() float64 {
						return cpuOf(b, s, 60, func() { number++; s.Must("mutation {" + fmt.Sprintf(mutation, number) + "}") })
					}
				}
				b.Run(mutation[:strings.Index(mutation, "(")], func(b *testing.B) { harness.Compare(b, 5, "cpu-ms", cost(large), cost(small)) })
			}
		})
	}
}

func BenchmarkUsage(b *testing.B) {
	const rows = 1_000_000
	for name, database := range databases {
		b.Run(name, func(b *testing.B) {
			s := harness.Start(b, database)
			id := s.Create("m", object{"replicaCount": 0})
			s.SeedUsage(id, rows)
			s.Restart()
			db, began := s.SQL(), time.Now()
			for unsummed := true; unsummed; time.Sleep(time.Second) {
				require.NoError(b, db.QueryRow("SELECT EXISTS (SELECT 1 FROM usages WHERE NOT summed)").Scan(&unsummed))
			}
			b.Logf("summed in %s", time.Since(began))
			var want int64
			require.NoError(b, db.QueryRow("SELECT sum(prompt_tokens) FROM usages").Scan(&want))

			// From a minute that begins no hour, each step needs the minutes at its ends.
			aligned := time.Now().Add(-31 * 24 * time.Hour).Truncate(24 * time.Hour)
			for kind, from := range map[string]time.Time{"aligned": aligned, "unaligned": aligned.Add(637 * time.Minute)} {
				for step, arguments := range map[string]string{"whole": "", "days": "stepSeconds: 86400", "hours": "stepSeconds: 3600"} {
					query := `query($from: DateTime!) { deployment(id: "m") { usage(from: $from, ` + arguments + `) { promptTokens ttftP95Seconds } } }`
					harness.Report(b, cpuOf(b, s, 10, func() {
						var got int64
						for _, tokens := range s.Must(query, object{"from": from}).Get("deployment.usage.#.promptTokens").Array() {
							got += tokens.Int()
						}
						require.Equal(b, want, got)
					}), kind+"-"+step+"-cpu-ms")
				}
			}
		})
	}
}
