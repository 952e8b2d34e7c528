package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"infergate/test/harness"
)

func TestTenModelsTakeTurnsAtTwoDevicesOfANode(t *testing.T) {
	const device = "example.com/turn"
	s := newSiteWithPods(t)
	s.needsTestbed()
	node := s.read(s.api.Get().AbsPath("/api/v1/nodes")).Get("items.0")
	require.NoError(t, s.api.Patch(types.MergePatchType).AbsPath("/api/v1/nodes", nameOf(node), "status").
		Body([]byte(`{"status": {"capacity": {"`+device+`": "2"}, "allocatable": {"`+device+`": "2"}}}`)).Do(t.Context()).Error())

	server := s.serve(object{"evict-idle": true})
	server.TakeTurns(harness.Merge(tinyLlama(t), harness.Slots(device, 1)), func() []string {
		return harness.Strings(s.read(s.api.Get().AbsPath(s.path("pods"))).Get(`items.#(status.phase=="Running")#.metadata.uid`))
	})
	use := server.Must(`{ resourceGroups { capacity { resourceType total used } } }`).Get(`resourceGroups.0.capacity.#(resourceType=="` + device + `")`)
	assert.JSONEq(t, `{"resourceType": "`+device+`", "total": "2", "used": "2"}`, use.Raw)
}
