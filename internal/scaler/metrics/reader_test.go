package metrics_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/scaler/metrics"
	"infergate/internal/spec"
	"infergate/internal/traffic"
	"infergate/test/harness"
)

// serving returns a target whose replicas serve these pages of metrics.
func serving(t *testing.T, e *engine.Engine, pages ...func() string) metrics.Target {
	target := metrics.Target{Transport: http.DefaultTransport, Engines: map[uuid.UUID]engine.Metrics{uuid.Nil: e.Metrics}}
	for i, page := range pages {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page()) }))
		t.Cleanup(server.Close)
		target.Replicas = append(target.Replicas, rollout.Replica{
			ID: uuid.New(), Name: fmt.Sprint("r", i), Address: server.Listener.Addr().String(),
		})
	}
	return target
}

func TestEngineMetrics(t *testing.T) {
	for name, c := range map[string]struct {
		engine *engine.Engine
		metric string
		pages  []string
		want   float64
		err    string
	}{
		"ranks add up, and replicas are averaged": {engine.VLLM, "running", []string{
			"# TYPE vllm:num_requests_running gauge\nvllm:num_requests_running{engine=\"0\"} 3\nvllm:num_requests_running{engine=\"1\"} 5.0\n",
			"vllm:num_requests_running{model_name=\"a} b\"} 2\r\nnot a line\n",
		}, 5, ""},
		"fractions do not add up": {engine.VLLM, "kv_cache_usage", []string{
			"vllm:kv_cache_usage_perc{engine=\"0\"} 0.25\nvllm:kv_cache_usage_perc{engine=\"1\"} 0.75\n",
		}, 0.5, ""},
		"an old name":       {engine.VLLM, "kv_cache_usage", []string{"vllm:gpu_cache_usage_perc 0.3"}, 0.3, ""},
		"the new one first": {engine.VLLM, "kv_cache_usage", []string{"vllm:gpu_cache_usage_perc 0.3\nvllm:kv_cache_usage_perc 0.4\n"}, 0.4, ""},
		"SGLang's gateway":  {engine.SGLang, "waiting", []string{"sglang_num_queue_reqs 7\n"}, 7, ""},
		"priorities divide a total": {engine.SGLang, "running", []string{
			"sglang:num_running_reqs{priority=\"\"} 5\nsglang:num_running_reqs{priority=\"0\"} 2\nsglang:num_running_reqs{priority=\"9\"} 3\n",
		}, 5, ""},
		"transfers wait too": {engine.SGLang, "waiting", []string{
			"sglang:num_queue_reqs 1\nsglang:num_decode_prealloc_queue_reqs 2\nsglang:num_decode_transfer_queue_reqs 4\n",
		}, 7, ""},
		"TGI":                  {engine.TGI, "waiting", []string{"tgi_queue_size 2\n"}, 2, ""},
		"a series of its own":  {engine.Custom, "jobs", []string{"jobs_done 9\njobs 4\n"}, 4, ""},
		"one replica has none": {engine.Custom, "jobs", []string{"<html>", "jobs 4\n"}, 4, ""},
		"no such series":       {engine.LlamaCpp, "kv_cache_usage", []string{"llamacpp:requests_deferred 0\n"}, 0, "llamacpp:kv_cache_usage_ratio"},
		"not a number":         {engine.Custom, "jobs", []string{"jobs NaN\n"}, 0, "jobs is NaN"},
		"a histogram":          {engine.Custom, "wait", []string{"# TYPE wait histogram\nwait_bucket{le=\"+Inf\"} 1\nwait_count 1\n"}, 0, "_sum or _count"},
		"no replica":           {engine.Custom, "jobs", nil, 0, "no replica is healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			var pages []func() string
			for _, page := range c.pages {
				pages = append(pages, func() string { return page })
			}
			value, err := (&metrics.Reader{Source: spec.SourceEngine, Name: c.metric}).Read(t.Context(), serving(t, c.engine, pages...))
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
				return
			}
			require.NoError(t, err)
			assert.InDelta(t, c.want, value, 1e-9)
		})
	}
}

func TestThePodsOfAReplicaAddUp(t *testing.T) {
	page := func() string { return "vllm:num_requests_waiting 3\nvllm:kv_cache_usage_perc 0.5\n" }
	target := serving(t, engine.VLLM, page, page)
	target.Replicas[0].Notes.Workers = target.Replicas[1].Address
	target.Replicas = target.Replicas[:1]
	for name, want := range map[string]float64{"waiting": 6, "kv_cache_usage": 0.5} {
		value, err := (&metrics.Reader{Source: spec.SourceEngine, Name: name}).Read(t.Context(), target)
		require.NoError(t, err)
		assert.Equal(t, want, value, name)
	}
}

func TestACounterGivesItsRateAndARestartIsNoRate(t *testing.T) {
	var count atomic.Int64
	target := serving(t, engine.Custom, func() string { return fmt.Sprintf("# TYPE done counter\ndone %d\n", count.Load()) })
	reader := &metrics.Reader{Source: spec.SourceEngine, Name: "done"}
	count.Store(1e9)
	began := time.Now()
	_, err := reader.Read(t.Context(), target)
	require.ErrorIs(t, err, metrics.ErrWarmingUp)

	count.Add(100)
	rate, err := reader.Read(t.Context(), target)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, rate, 100/time.Since(began).Seconds())
	rate, err = reader.Read(t.Context(), target)
	require.NoError(t, err)
	assert.Zero(t, rate)

	count.Store(5)
	_, err = reader.Read(t.Context(), target)
	assert.ErrorIs(t, err, metrics.ErrWarmingUp)
}

type usages map[uuid.UUID]platform.Usage

func (u usages) Usage(context.Context, deployer.Owner) (map[uuid.UUID]platform.Usage, error) {
	return u, nil
}

// No GPU is needed: a script prints what nvidia-smi is documented to.
func TestLocalGPUsAreReadFromNvidiaSMI(t *testing.T) {
	one, two, mig := uuid.New(), uuid.New(), uuid.New()
	target := metrics.Target{
		Local: true, Replicas: []rollout.Replica{{ID: one}, {ID: two}, {ID: mig}},
		Usage: usages{one: {GPUs: []string{"0", "1"}}, two: {GPUs: []string{"GPU-c"}}, mig: {GPUs: []string{"3"}}},
	}
	reader := &metrics.Reader{Source: spec.SourceKernel, Name: "gpu_util"}
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	_, err := reader.Read(t.Context(), target)
	require.ErrorContains(t, err, "nvidia-smi is not on the server's PATH")

	script := "#!/bin/sh\nprintf '0, GPU-a, 100\\n1, GPU-b, 50\\n2, GPU-c, 25\\n3, GPU-d, [N/A]\\n4, GPU-e, 99\\n'\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(script), 0o700))
	value, err := reader.Read(t.Context(), target)
	require.NoError(t, err)
	assert.InDelta(t, 50, value, 1e-9)
}

func TestAPrometheusThatIsAwayDoesNotShowItsPassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	reader := &metrics.Reader{Source: spec.SourcePrometheus, Name: "up"}
	_, err := reader.Read(t.Context(), metrics.Target{PrometheusURL: "http://user:hunter2@" + server.Listener.Addr().String()})
	assert.EqualError(t, err, "the Prometheus server cannot be reached")
}

// The series are those that dcgm-exporter documents, as Prometheus stores them with and without honor_labels.
func TestGPUsOnKubernetesAreReadFromDCGM(t *testing.T) {
	address := harness.Prometheus(t, func() string {
		return `DCGM_FI_DEV_GPU_UTIL{gpu="0",namespace="models",pod="chat-0"} 90
DCGM_FI_DEV_GPU_UTIL{gpu="1",exported_namespace="models",exported_pod="chat-0-1",namespace="gpu-operator",pod="exporter"} 30
DCGM_FI_DEV_GPU_UTIL{gpu="2",namespace="models",pod="chat-01"} 1
DCGM_FI_DEV_GPU_UTIL{gpu="3",namespace="other",pod="chat-0"} 1
`
	})
	target := metrics.Target{Owner: deployer.Owner{Namespace: "models"}, Replicas: []rollout.Replica{{Name: "chat-0"}}, PrometheusURL: address}
	var value float64
	harness.Eventually(t, func() (err error) {
		value, err = (&metrics.Reader{Source: spec.SourceKernel, Name: "gpu_util"}).Read(t.Context(), target)
		return err
	})
	assert.InDelta(t, 60, value, 1e-9)
}

type panicking struct{}

func (panicking) RoundTrip(*http.Request) (*http.Response, error) { panic("a fault") }

func TestAPanicInAScrapeIsAnError(t *testing.T) {
	target := serving(t, engine.VLLM, func() string { return "" })
	target.Transport = panicking{}
	_, err := (&metrics.Reader{Source: spec.SourceEngine, Name: "waiting"}).Read(t.Context(), target)
	assert.ErrorIs(t, err, metrics.ErrOwnFault)
}

func TestGatewayRatesAreForEachReplicaAndNeedTwoReadingsInARow(t *testing.T) {
	for name, want := range map[string]float64{"requests_per_minute": 60, "tokens_per_second": 25} {
		reader := &metrics.Reader{Source: spec.SourceGateway, Name: name}
		read := func(second int64, known bool) (float64, error) {
			totals := traffic.Totals{Requests: 1000 + 102*second, Unadmitted: 100 * second, CompletionTokens: 50 * second}
			requests := metrics.Requests{At: time.Unix(second, 0), Known: known, Totals: totals}
			return reader.Read(t.Context(), metrics.Target{Replicas: make([]rollout.Replica, 2), Requests: requests})
		}
		_, err := read(0, true)
		require.ErrorIs(t, err, metrics.ErrWarmingUp)
		value, err := read(3, true)
		require.NoError(t, err)
		assert.InDelta(t, want, value, 1e-9, name)

		_, err = read(4, false)
		require.ErrorContains(t, err, "cannot be heard")
		_, err = read(5, true)
		require.ErrorIs(t, err, metrics.ErrWarmingUp)
	}
}
