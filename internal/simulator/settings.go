package simulator

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"
)

// The roles and handshakes of a simulator that does only a part of inference.
const (
	RolePrefill = "prefill"
	RoleDecode  = "decode"

	HandshakeVLLM   = "vllm"
	HandshakeSGLang = "sglang"
)

// Settings say how a simulator behaves. With only Model set, it answers at once and never fails.
type Settings struct {
	Model    string
	Adapters []string
	Label    string
	ShowEnv  []string

	LoadTime         time.Duration
	FirstTokenDelay  time.Duration
	PromptTokenDelay time.Duration
	TokenDelay       time.Duration
	MaxConcurrency   int
	BurnCPU          bool
	CacheTokens      int

	UnhealthyAfter time.Duration
	ErrorRate      float64
	BreakRate      float64

	Role      string
	Handshake string

	// Log gets a line for each inference request, unless it is nil or Quiet is set.
	Log   io.Writer
	Quiet bool
}

func (s *Settings) bind(f *pflag.FlagSet) {
	f.StringVar(&s.Model, "served-model-name", "simulator", "the model that requests must name")
	f.StringArrayVar(&s.Adapters, "lora", nil, "the name of an adapter to answer for; may be repeated")
	f.StringVar(&s.Label, "label", "", "text for X-Simulator-Label and system_fingerprint in every answer")
	f.StringArrayVar(&s.ShowEnv, "show-env", nil, "a variable to show at /v1/simulator; may be repeated")
	f.DurationVar(&s.LoadTime, "load-time", 0, "how long to answer 503 after the start")
	f.DurationVar(&s.FirstTokenDelay, "first-token-delay", 0, "silence before the first token")
	f.DurationVar(&s.PromptTokenDelay, "prompt-token-delay", 0, "further silence for each prompt token that is not cached")
	f.DurationVar(&s.TokenDelay, "token-delay", 10*time.Millisecond, "time between tokens")
	f.IntVar(&s.MaxConcurrency, "max-concurrency", 0, "requests to run at once, while the rest wait; 0 for all")
	f.BoolVar(&s.BurnCPU, "burn-cpu", false, "spend delays computing instead of sleeping")
	f.IntVar(&s.CacheTokens, "prefix-cache-tokens", 1<<16, "size of the prefix cache; 0 for none")
	f.DurationVar(&s.UnhealthyAfter, "unhealthy-after", 0, "fail /health from this long after the start")
	f.Float64Var(&s.ErrorRate, "error-rate", 0, "share of requests to answer with 500, from 0 to 1")
	f.Float64Var(&s.BreakRate, "break-rate", 0, "share of streams to cut half way, from 0 to 1")
	f.StringVar(&s.Role, "role", "", "do only this part of inference: prefill or decode")
	f.StringVar(&s.Handshake, "handshake", HandshakeVLLM, "whose handshake to demand with --role: vllm or sglang")
	f.BoolVar(&s.Quiet, "quiet", false, "log no line for each request")
}

// names lists the models that the simulator answers for.
func (s *Settings) names() []string {
	return append([]string{s.Model}, s.Adapters...)
}

func (s *Settings) check() error {
	var problems []error
	need := func(ok bool, flag string, value any, want string) {
		if !ok {
			problems = append(problems, fmt.Errorf("--%s is %v, but must be %s", flag, value, want))
		}
	}
	need(s.Model != "", "served-model-name", "empty", "a name")
	need(s.LoadTime >= 0, "load-time", s.LoadTime, "0 or more")
	need(s.FirstTokenDelay >= 0, "first-token-delay", s.FirstTokenDelay, "0 or more")
	need(s.PromptTokenDelay >= 0, "prompt-token-delay", s.PromptTokenDelay, "0 or more")
	need(s.TokenDelay >= 0, "token-delay", s.TokenDelay, "0 or more")
	need(s.UnhealthyAfter >= 0, "unhealthy-after", s.UnhealthyAfter, "0 or more")
	need(s.MaxConcurrency >= 0, "max-concurrency", s.MaxConcurrency, "0 or more")
	need(s.CacheTokens >= 0, "prefix-cache-tokens", s.CacheTokens, "0 or more")
	need(s.ErrorRate >= 0 && s.ErrorRate <= 1, "error-rate", s.ErrorRate, "from 0 to 1")
	need(s.BreakRate >= 0 && s.BreakRate <= 1, "break-rate", s.BreakRate, "from 0 to 1")
	need(s.Role == "" || s.Role == RolePrefill || s.Role == RoleDecode, "role", s.Role, "prefill or decode")
	need(s.Handshake == HandshakeVLLM || s.Handshake == HandshakeSGLang, "handshake", s.Handshake, "vllm or sglang")
	return errors.Join(problems...)
}
