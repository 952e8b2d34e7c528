package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

const oneSharedDevice = `resource-groups: [{name: default, evict-idle: true, devices: {cuda.device: ["0"]}}]`

// onDevices returns the fields of a simulator that takes so many devices, and can sleep if it has a scaling.
func onDevices(n int, scaling object, flags ...string) object {
	fields := object{"initialRevision": harness.Merge(harness.Simulator(flags...), harness.Slots("cuda.device", n))}
	if scaling != nil {
		fields["scaling"] = harness.Merge(object{"idleSeconds": 600, "minAwakeSeconds": 1}, scaling)
	}
	return fields
}

func awaitSays(c *harness.Client, id, part string) {
	c.Await(`query($id: ID!) { deployment(id: $id) { status statusMessage } }`, object{"id": id},
		func(data gjson.Result) bool { return strings.Contains(data.Get("deployment.statusMessage").Str, part) })
}

func replicaOf(s *harness.Server, id string) string {
	return s.Deployment(id, "replicas { nodes { id } }").Get("replicas.nodes.#.id").Raw
}

// grandparent returns 0 for a process that has ended.
func grandparent(p *process.Process) int {
	parent, err := p.Parent()
	if err != nil {
		return 0
	}
	pid, _ := parent.Ppid()
	return int(pid)
}

func TestTenModelsTakeTurnsAtTwoDevices(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Llama(), harness.Config(`resource-groups: [{name: default, evict-idle: true, devices: {cuda.device: ["0", "1"]}}]`))
	s.TakeTurns(harness.Merge(smallCacheLlama(t), harness.Slots("cuda.device", 1)), func() (engines []string) {
		all, err := process.Processes()
		require.NoError(t, err)
		for _, p := range all {
			if name, _ := p.Name(); name == "llama-server" && grandparent(p) == s.PID() { // its parent is its supervisor
				engines = append(engines, fmt.Sprint(p.Pid))
			}
		}
		return engines
	})
}

func TestAVictimFinishesItsAnswerAndOnlyPeersGiveWay(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database, harness.Config(oneSharedDevice))
		low := s.Deploy("low", onDevices(1, object{"priority": "LOW"}, "--token-delay=20ms"), object{"options": object{"holdTimeoutSeconds": 4}})
		stream, err := s.OpenChat(t.Context(), harness.Prompt{Model: "low", MaxTokens: 200})
		require.NoError(t, err)
		normal := s.Create("normal", onDevices(1, object{}))
		s.AwaitStatus(low, "IDLE")
		require.NoError(t, stream.Finish())
		s.AwaitStatus(normal, "READY")

		_, err = s.Chat(t.Context(), harness.Prompt{Model: "low"})
		require.ErrorContains(t, err, "It waits for 1 cuda.device, held by normal.")
		s.AwaitStatus(low, "IDLE") // its caller has left
		s.Act("stopDeployment", normal)
		s.AwaitStatus(normal, "STOPPED")
		assert.Zero(t, s.Deployment(low, "replicas { totalCount }").Get("replicas.totalCount").Int(), "so it does not start")

		s.Restart()
		_, err = s.Chat(t.Context(), harness.Prompt{Model: "low"})
		require.NoError(t, err)
	})
}

func TestABusyModelCannotKeepItsEqualOut(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(oneSharedDevice))
	s.Deploy("busy", onDevices(1, object{}, "--token-delay=10ms"))
	load := s.StartLoad("busy", 4, 16)
	load.Await(8)
	s.Create("other", onDevices(1, object{}))
	_, err := s.Chat(t.Context(), harness.Prompt{Model: "other"})
	require.NoError(t, err)
	load.Await(8)
	load.Finish()
}

func TestABatchEvictsNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(oneSharedDevice))
	s.Deploy("offline", onDevices(1, object{}))
	live := s.Deploy("live", onDevices(1, object{}))
	batch := s.StartBatch(harness.BatchFile(2, func(int) object {
		return object{"model": "offline", "messages": []object{{"role": "user", "content": "Hello"}}}
	}))
	awaitSays(s.Client, "offline", "held by live")
	first := replicaOf(s, live)
	load := s.StartLoad("live", 1, 4)
	load.Await(200)
	load.Finish()
	assert.Equal(t, first, replicaOf(s, live))
	s.Act("stopDeployment", live)
	s.AwaitBatch(batch, "completed")
}

func TestALaptopSwapsModelsByTheirMemory(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(`resource-groups: [{name: default, evict-idle: true, memory: 8GiB}]`))
	fields := object{"initialRevision": harness.Merge(harness.Simulator(), harness.Slots("mem", "5g")), "scaling": object{"idleSeconds": 600, "minAwakeSeconds": 1}}
	a, b := s.Deploy("a", fields), s.Deploy("b", fields)
	s.AwaitStatus(a, "IDLE")
	_, err := s.Chat(t.Context(), harness.Prompt{Model: "a"})
	require.NoError(t, err)
	s.AwaitStatus(b, "IDLE")
}

func TestAWaitSaysWhoHoldsTheDevicesButNamesNoStranger(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(`resource-groups: [{name: default, devices: {cuda.device: ["0", "1"]}}]`))
	s.Must(`mutation { createProject(input: {name: "guest"}) { project { id } } }`)
	guest := s.NewKey("MEMBER", "guest")
	s.Deploy("confidential", onDevices(1, nil))
	inGuest := func(name string) object { return object{"metadata": object{"name": name, "projectId": "guest"}} }
	s.Deploy("first", inGuest("first"), onDevices(1, nil))
	second := s.Create("second", inGuest("second"), onDevices(1, object{}), object{"options": object{"holdTimeoutSeconds": 1}})
	const why = "It waits for 1 cuda.device, held by first and other projects. With evict-idle"
	awaitSays(guest, second, why)
	_, err := guest.Chat(t.Context(), harness.Prompt{Model: "second"})
	require.ErrorContains(t, err, why)

	assert.JSONEq(t, `[{"resourceType": "cuda.device", "total": "2", "used": "2", "holders": [
		{"name": "first", "used": "1", "waiting": "0"}, {"name": "second", "used": "0", "waiting": "1"}, {"name": null, "used": "1", "waiting": "0"}]}]`,
		guest.Must(`{ resourceGroups { capacity { resourceType total used holders { name used waiting } } } }`).Get("resourceGroups.0.capacity").Raw)
	term := terminal{t: t, server: s, dir: t.TempDir(), env: []string{"INFERGATE_DATA_DIR=" + s.DataDir}}
	assert.Regexp(t, `default +cuda.device +2 +2 +confidential \(1\), guest/first \(1\) +guest/second \(1\)`, term.ok("top"))

	for field, value := range (object{"priority": "HIGH", "minAwakeSeconds": 301}) {
		refusal := guest.Fail("FORBIDDEN", `mutation($scaling: ScalingInput) { updateDeployment(input: {id: "second", scaling: $scaling}) { deployment { id } } }`,
			object{"scaling": object{"idleSeconds": 600, field: value}})
		assert.Contains(t, refusal.Message, "ADMIN")
	}
	s.Act("stopDeployment", "confidential")
	guest.AwaitStatus(second, "READY")
}

func TestAQuotaBoundsWhatAProjectHolds(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database, harness.Config(`resource-groups: [{name: default, devices: {cuda.device: ["0", "1", "2", "3"]}}]`))
		term := terminal{t: t, server: s, dir: t.TempDir(), env: []string{"INFERGATE_DATA_DIR=" + s.DataDir}}
		term.ok("project update default --quota cuda.device=2")
		refusal := s.Fail("LIMIT_EXCEEDED", `mutation($input: CreateDeploymentInput!) { createDeployment(input: $input) { deployment { id } } }`,
			object{"input": harness.Merge(object{"metadata": object{}}, onDevices(3, nil))})
		assert.Contains(t, refusal.Message, `the quota of the project "default" is 2 cuda.device`)

		a, b := s.Deploy("a", onDevices(1, nil)), s.Deploy("b", onDevices(1, nil))
		c, first := s.Create("c", onDevices(1, nil)), replicaOf(s, b)
		awaitSays(s.Client, c, "It waits for 1 cuda.device of its project's quota of 2 cuda.device, held by a and b.")
		s.RollOut(a, "SIMULATOR_LABEL", "new")
		awaitSays(s.Client, a, "of its project's quota") // a surge counts too
		term.ok("project update default --quota cuda.device=1")
		assert.Contains(t, term.ok("project list"), "cuda.device 2 of 1")
		s.Restart()
		for _, model := range []string{"a", "b"} {
			harness.Eventually(t, func() error {
				_, err := s.Chat(t.Context(), harness.Prompt{Model: model})
				return err
			})
		}
		assert.Equal(t, first, replicaOf(s, b), "lowering it stops nothing")

		term.ok("project update default --quota cuda.device=4")
		s.AwaitStatus(c, "READY")
		s.AwaitStatus(a, "READY")
	})
}

func TestAQuotaCannotBeGotRound(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Must(`mutation { updateProject(input: {id: "default", quota: {entries: [{resourceType: "mem", quantity: "2g"}]}}) { project { id } } }`)
	refusal := s.Fail("LIMIT_EXCEEDED", `mutation($revision: CreateRevisionInput) { createDeployment(input: {metadata: {}, initialRevision: $revision}) { deployment { id } } }`,
		object{"revision": harness.Simulator()})
	assert.Contains(t, refusal.Message, "bounds mem, of which a replica without that slot could take any amount")
}

func TestAFirstRolloutThatOnlyWaitsDoesNotFail(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(`resource-groups: [{name: default, evict-idle: true, devices: {cuda.device: ["0", "1"]}}]`))
	holder := s.Deploy("holder", onDevices(1, nil))
	pair := s.Create("pair", onDevices(1, nil), object{"replicaCount": 2, "options": object{"startTimeoutSeconds": 10, "progressDeadlineSeconds": 10}})
	awaitSays(s.Client, pair, "It waits for 1 cuda.device")
	s.AwaitStatus(s.Deploy("clock", sleepsAfter(12)), "IDLE") // by then the deadline has passed
	s.Act("stopDeployment", holder)
	s.AwaitPhase(pair, "SUCCEEDED")
}

func TestRolloutsOnFullDevicesTakeTurnsToo(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(`resource-groups: [{name: default, evict-idle: true, devices: {cuda.device: ["0", "1"]}}]`))
	ids := []string{s.Deploy("a", onDevices(1, object{"minAwakeSeconds": 4})), s.Deploy("b", onDevices(1, object{"minAwakeSeconds": 4}))}
	for _, id := range ids {
		s.RollOut(id, "SIMULATOR_LABEL", "new")
	}
	for _, id := range ids {
		s.AwaitPhase(id, "SUCCEEDED")
	}
}

func TestAWakeComesBeforeTheTestOfANewRevision(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(oneSharedDevice))
	sleeper := s.Deploy("sleeper", onDevices(1, object{}))
	holder := s.Deploy("holder", onDevices(1, nil))
	s.RollOut(sleeper, "SIMULATOR_LABEL", "new")
	awaitSays(s.Client, sleeper, "held by holder")
	load := s.StartLoad("sleeper", 1, 4)
	awaitSays(s.Client, sleeper, "held by holder")
	s.Act("stopDeployment", holder)
	load.Await(2)
	load.Finish()
}

func TestAPlanSaysWhatWouldFit(t *testing.T) {
	t.Parallel()
	away, back := context.WithCancel(t.Context())
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/org/eight/resolve/main/config.json":
			fmt.Fprint(w, `{"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8, "max_position_embeddings": 131072, "torch_dtype": "bfloat16"}`)
		case "/org/eight/resolve/main/model.safetensors.index.json":
			fmt.Fprint(w, `{"metadata": {"total_size": 16060522496}}`)
		case "/org/slow/resolve/main/config.json":
			<-away.Done()
		default:
			t.Errorf("the server asked for %s", r.URL)
		}
	}))
	defer hub.Close()
	defer back()
	s := harness.Start(t, harness.Flags("--hub-url", hub.URL), harness.Config(`resource-groups: [{name: default, device-memory: 24GiB, devices: {cuda.device: ["0"]}}]`))
	plan := func(model string) gjson.Result {
		return s.Must(`query($revision: CreateRevisionInput) { planDeployment(input: {metadata: {}, initialRevision: $revision}) {
			warnings { code message blocking } memory { weightsBytes cacheBytesPerToken deviceBytes } } }`,
			object{"revision": harness.Merge(object{"model": model}, harness.Slots("cuda.device", 1))}).Get("planDeployment")
	}
	large := plan("org/eight")
	assert.JSONEq(t, `{"weightsBytes": 16060522496, "cacheBytesPerToken": 131072, "deviceBytes": 25769803776}`, large.Get("memory").Raw)
	warning := large.Get(`warnings.#(code=="DOES_NOT_FIT")`)
	assert.Contains(t, warning.Get("message").Str, "It would fit with 2 devices, or with a maxModelLen of 32768")
	assert.False(t, warning.Get("blocking").Bool())
	assert.Equal(t, "null", plan("org/slow").Get("memory").Raw, "the plan does not wait for the hub")
}
