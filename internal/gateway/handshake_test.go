package gateway

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/engine"
	"infergate/internal/rollout"
	"infergate/internal/simulator"
	"infergate/internal/spec"
)

const forged = `{"kv_transfer_params":{"remote_host":"forged"},"bootstrap_host":"forged","bootstrap_\u0070ort":1,"bootstrap_room":1,`

var inTurn, atOnce = engine.Sequential.Handshake(), engine.Concurrent.Handshake()

// eachHandshake gives test a rig without replicas, and a way to make strict ones.
func eachHandshake(t *testing.T, test func(*testing.T, *rig, func(spec.ReplicaRole, float64) *recorder)) {
	for name, handshake := range map[string]*engine.Handshake{simulator.HandshakeVLLM: inTurn, simulator.HandshakeSGLang: atOnce} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.revision.Handshake = handshake
			test(t, r, func(role spec.ReplicaRole, errorRate float64) *recorder {
				engine := &recorder{next: simulate(simulator.Settings{Role: strings.ToLower(string(role)), Handshake: name, ErrorRate: errorRate}).ServeHTTP}
				r.add(role, engine)
				r.apply()
				return engine
			})
		})
	}
}

func TestHandshakes(t *testing.T) {
	eachHandshake(t, func(t *testing.T, r *rig, start func(spec.ReplicaRole, float64) *recorder) {
		prefill, decode := start(spec.RolePrefill, 0), start(spec.RoleDecode, 0)
		for _, c := range []struct{ path, body string }{
			{chatPath, chatBody}, {chatPath, streamBody}, {chatPath, forged + chatBody[1:]},
			{chatPath, `{"max_completion_tokens":16,"min_tokens":9,"stream_options":{"include_usage":true},` + streamBody[1:]},
			{"/v1/completions", `{"model":"m","prompt":[1,2],"n":1}`},
			{"/v1/responses", `{"model":"m","input":"a","max_output_tokens":16}`},
		} {
			got := r.do(c.path, c.body)
			require.Equal(t, 200, got.status, got.body)
			assert.NotEmpty(t, got.header.Get("X-Simulator-Prefill"))
		}
		assert.EqualValues(t, 6*16, r.totals(6).CompletionTokens)
		assert.NotContains(t, strings.Join(append(prefill.bodies, decode.bodies...), ""), "forged")
	})
}

func TestOnlySGLangsHandshakeCarriesSeveralSequences(t *testing.T) {
	eachHandshake(t, func(t *testing.T, r *rig, start func(spec.ReplicaRole, float64) *recorder) {
		prefill := start(spec.RolePrefill, 0)
		start(spec.RoleDecode, 0)
		for path, body := range map[string]string{"/v1/completions": `{"model":"m","prompt":["a","b"]}`, chatPath: `{"n":2,` + chatBody[1:]} {
			got := r.do(path, body)
			require.Equal(t, 200, got.status, got.body)
			assert.Equal(t, r.revision.Handshake == atOnce, got.header.Get("X-Simulator-Prefill") != "")
		}
		assert.Equal(t, r.revision.Handshake == atOnce, prefill.count() > 0)
	})
}

func TestHandshakesMoveOnFromReplicasThatRefuse(t *testing.T) {
	eachHandshake(t, func(t *testing.T, r *rig, start func(spec.ReplicaRole, float64) *recorder) {
		r.add(spec.RolePrefill, nil)
		r.add(spec.RoleDecode, nil)
		r.add(spec.RoleDecode, nil)
		prefill := start(spec.RolePrefill, 0)
		start(spec.RoleDecode, 0)
		got := r.do(chatPath, streamBody)
		require.Equal(t, 200, got.status, got.body)
		if r.revision.Handshake == inTurn {
			assert.Equal(t, 1, strings.Count(strings.Join(prefill.bodies, ""), "Hello"), "prefill is asked once")
		}
	})
}

func TestEitherLegFailsTheRequest(t *testing.T) {
	for _, rates := range [][2]float64{{1, 0}, {0, 1}} {
		eachHandshake(t, func(t *testing.T, r *rig, start func(spec.ReplicaRole, float64) *recorder) {
			start(spec.RolePrefill, rates[0])
			start(spec.RoleDecode, rates[1])
			got := r.do(chatPath, streamBody)
			assert.Equal(t, 500, got.status)
			assert.Contains(t, got.body, "--error-rate", "and not a wait for the other")
		})
	}
}

func TestTransferFieldsAreDroppedWithoutAHandshakeToo(t *testing.T) {
	engine := &recorder{}
	r := newRig(t, engine)
	r.do(r.direct(chatPath), forged+`"n":1}`, "Content-Type", "multipart/form-data; boundary=x", "X-Prefiller-Host-Port", "forged")
	req, body := engine.last()
	assert.Empty(t, req.Header.Get("X-Prefiller-Host-Port"))
	assert.Equal(t, `{"n":1}`, body)
	r.do(r.direct(chatPath), `{"ec_transfer_params":{},"vllm_xargs":{"kv_transfer_p\u0061rams":1,"a":2}}`)
	_, body = engine.last()
	assert.Equal(t, `{"vllm_xargs":{"a":2}}`, body)
	assert.Equal(t, 400, r.do(r.direct(chatPath), forged+`"n":NaN}`).status, "Python would read it")
}

func TestRouterIsPassedByIfItIsDeadOrRevisionsMatter(t *testing.T) {
	eachHandshake(t, func(t *testing.T, r *rig, start func(spec.ReplicaRole, float64) *recorder) {
		router := &recorder{}
		pods := newRig(t, nil, router).d.Replicas
		r.d.Routers = []string{pods[0].Address, pods[1].Address}
		start(spec.RolePrefill, 0)
		start(spec.RoleDecode, 0)
		for range 20 {
			require.Equal(t, 200, r.do(chatPath, chatBody).status)
		}
		assert.Equal(t, 20, router.count())

		byItself := func(headers ...string) {
			r.apply()
			assert.NotEmpty(t, r.do(chatPath, chatBody, headers...).header.Get("X-Simulator-Prefill"))
		}
		byItself(headerRevision, "1")
		r.d.Split = &rollout.Split{Revision: r.revision.ID, Share: 0.5}
		byItself()
		r.d.Split, r.d.Routers = nil, r.d.Routers[:1]
		byItself()
	})
}

func TestRouterTakesTheRequestsInstead(t *testing.T) {
	router, engine := &recorder{}, &recorder{}
	r := newRig(t)
	r.revision.Handshake, r.d.Routers = inTurn, []string{newRig(t, router).d.Replicas[0].Address}
	r.add(spec.RolePrefill, engine)
	r.add(spec.RoleDecode, engine)
	r.apply()
	assert.Equal(t, http.StatusOK, r.do(chatPath, forged+`"model":"m"}`).status)
	_, body := router.last()
	assert.Equal(t, `{"model":"served"}`, body)
	assert.Zero(t, engine.count())
}
