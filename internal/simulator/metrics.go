package simulator

import (
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics serves the simulator's figures under vLLM's names.
func (s *Simulator) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	labels := prometheus.Labels{"model_name": strings.ToValidUTF8(s.settings.Model, "?"), "engine": "0"}
	gauge := func(name, help string, value func() float64) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value))
	}
	counter := func(name, help string, value func() float64) {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, value))
	}
	read := func(n *atomic.Int64) func() float64 {
		return func() float64 { return float64(n.Load()) }
	}
	gauge("vllm:num_requests_running", "Requests that the simulator is answering.", read(&s.running))
	gauge("vllm:num_requests_waiting", "Requests that wait for a slot of the simulator.", read(&s.waiting))
	gauge("vllm:kv_cache_usage_perc", "The share of the simulator's prefix cache in use, from 0 to 1.", s.cache.usage)
	counter("vllm:prompt_tokens_total", "Prompt tokens that the simulator has read.", read(&s.promptTokens))
	counter("vllm:generation_tokens_total", "Tokens that the simulator has made.", read(&s.tokensGiven))
	counter("vllm:prefix_cache_queries_total", "Tokens looked up in the simulator's prefix cache.", read(&s.promptTokens))
	counter("vllm:prefix_cache_hits_total", "Tokens found in the simulator's prefix cache.", read(&s.cachedTokens))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
