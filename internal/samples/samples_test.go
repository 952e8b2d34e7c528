package samples_test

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
	"infergate/internal/samples"
	"infergate/internal/spec"
	"infergate/test/harness"
)

// serving returns a target whose replicas serve these pages of metrics.
func serving(t *testing.T, e *engine.Engine, pages ...func() string) samples.Target {
	target := samples.Target{Transport: http.DefaultTransport}
	for i, page := range pages {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page()) }))
		t.Cleanup(server.Close)
		target.Replicas = append(target.Replicas, samples.Replica{
			ID: uuid.New(), Name: fmt.Sprint("r", i), Address: server.Listener.Addr().String(), Metrics: e.Metrics,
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
			value, err := (&samples.Reader{Source: spec.SourceEngine, Name: c.metric}).Read(t.Context(), serving(t, c.engine, pages...))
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
	target.Replicas[0].Workers = []string{target.Replicas[1].Address}
	target.Replicas = target.Replicas[:1]
	for name, want := range map[string]float64{"waiting": 6, "kv_cache_usage": 0.5} {
		value, err := (&samples.Reader{Source: spec.SourceEngine, Name: name}).Read(t.Context(), target)
		require.NoError(t, err)
		assert.Equal(t, want, value, name)
	}
}

func TestACounterGivesItsRateAndARestartIsNoRate(t *testing.T) {
	var count atomic.Int64
	target := serving(t, engine.Custom, func() string { return fmt.Sprintf("# TYPE done counter\ndone %d\n", count.Load()) })
	reader := &samples.Reader{Source: spec.SourceEngine, Name: "done"}
	count.Store(1e9)
	began := time.Now()
	_, err := reader.Read(t.Context(), target)
	require.ErrorIs(t, err, samples.ErrWarmingUp)

	count.Add(100)
	rate, err := reader.Read(t.Context(), target)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, rate, 100/time.Since(began).Seconds())
	rate, err = reader.Read(t.Context(), target)
	require.NoError(t, err)
	assert.Zero(t, rate)

	count.Store(5)
	_, err = reader.Read(t.Context(), target)
	assert.ErrorIs(t, err, samples.ErrWarmingUp)
}

type usages map[uuid.UUID]platform.Usage

func (u usages) Usage(context.Context, deployer.Owner) (map[uuid.UUID]platform.Usage, error) {
	return u, nil
}

// No GPU is needed: a script prints what nvidia-smi is documented to.
func TestLocalGPUsAreReadFromNvidiaSMI(t *testing.T) {
	one, two, mig := uuid.New(), uuid.New(), uuid.New()
	target := samples.Target{
		Local: true, Replicas: []samples.Replica{{ID: one}, {ID: two}, {ID: mig}},
		Gauge: usages{one: {GPUs: []string{"0", "1"}}, two: {GPUs: []string{"GPU-c"}}, mig: {GPUs: []string{"3"}}},
	}
	reader := &samples.Reader{Source: spec.SourceKernel, Name: "gpu_util"}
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
	reader := &samples.Reader{Source: spec.SourcePrometheus, Name: "up"}
	_, err := reader.Read(t.Context(), samples.Target{PrometheusURL: "http://user:hunter2@" + server.Listener.Addr().String()})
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
	target := samples.Target{Owner: deployer.Owner{Namespace: "models"}, Replicas: []samples.Replica{{Name: "chat-0"}}, PrometheusURL: address}
	var value float64
	harness.Eventually(t, func() (err error) {
		value, err = (&samples.Reader{Source: spec.SourceKernel, Name: "gpu_util"}).Read(t.Context(), target)
		return err
	})
	assert.InDelta(t, 60, value, 1e-9)
}
