package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"infergate/test/harness"
)

func TestWeightsMoveAModelFromALocalGroupToPods(t *testing.T) {
	s := newSiteWithPods(t)
	server := harness.Start(t, s.configure(s.group("default"), object{"name": "laptop"}))
	in := func(group string) object {
		return object{"initialRevision": harness.Merge(harness.Simulator("--token-delay=10ms"), object{"resourceConfig": object{"resourceGroup": object{"name": group}}})}
	}
	local, pods := server.Deploy("chat", in("laptop")), server.Deploy("pods", in("default"))
	token := server.Must(`mutation { createAccessToken(input: {modelDeploymentId: "chat", expiresAt: "2999-01-01"}) { token } }`).Get("createAccessToken.token").Str
	weigh := func(toPods int) {
		server.ApplyModel("chat", object{"deploymentId": local, "weight": 100 - toPods}, object{"deploymentId": pods, "weight": toPods})
	}
	weigh(25)
	sample := server.As(token).StartLoad("chat", 8, 4)
	sample.Await(400)
	tally := sample.Finish()
	assert.InDelta(t, 0.25, float64(tally.Targets["pods"])/float64(tally.Plain+tally.Streams), 0.12)

	load := server.As(token).StartLoad("chat", 6, 16)
	for _, toPods := range []int{50, 100} {
		weigh(toPods)
		load.AwaitTarget("pods", 30)
	}
	weigh(99)
	server.Act("stopDeployment", pods)
	server.AwaitStatus(pods, "STOPPED")
	load.AwaitTarget("chat", 30)
	server.Act("activateDeployment", pods)
	load.AwaitTarget("pods", 30)
	server.Act("stopDeployment", local)
	server.AwaitStatus(local, "STOPPED")
	load.AwaitTarget("pods", 30)
	load.Finish()
}
