// Package fit estimates how much of a device's memory a model needs, from the model's own description.
package fit

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

const (
	gibibyte = 1 << 30
	// workingBytes is for the engine's own buffers and activations. It is a round guess: they depend on the batch.
	workingBytes = 1 * gibibyte
	// windowSlack is how many tokens beyond its window a sliding layer keeps while it reads a batch of them.
	windowSlack = 2048
	// shortestContext is the least that is worth advising.
	shortestContext = 1024
)

// Model is what its description says of its size.
type Model struct {
	WeightBytes float64
	// WeightBits is the size of each stored weight. It is 0 if they are quantised.
	WeightBits float64
	// FullLayers keep every token's cache, and WindowLayers that of the last Window. Layers without attention are in neither.
	FullLayers, WindowLayers, Window float64
	// Each layer keeps HeadValues for each of Heads. Latent attention has one head, which no device can do without.
	Heads, HeadValues float64
	Context           float64
	// SplitsLayers is true if its engine gives each device some of the layers, whatever the revision says.
	SplitsLayers bool
}

// Setup is how a revision runs a model.
type Setup struct {
	// Devices share one copy of the model, in so many Stages of layers.
	Devices, Stages float64
	// Context, WeightBits and CacheBits are 0 for the model's and the engine's own.
	Context, WeightBits, CacheBits float64
	// DeviceBytes is 0 if it is not known. The engine takes the part Usable of it.
	DeviceBytes int64
	Usable      float64
}

// Estimate is for each device of one replica.
type Estimate struct {
	WeightsBytes, CacheBytesPerToken, NeededBytes int64
	DeviceBytes                                   *int64
	// Problem says that it does not fit, and what would. It is empty if it fits, or the device's size is unknown.
	Problem string
}

// Estimate never fails: nonsense in a description gives nonsense.
func (m Model) Estimate(s Setup) Estimate {
	whole := func(bytes float64) int64 { return int64(min(max(0, bytes), 1<<60)) }
	e := Estimate{WeightsBytes: whole(m.weights(s)), CacheBytesPerToken: whole(m.layerCache(s) * (m.FullLayers + m.WindowLayers)), NeededBytes: whole(m.needed(s))}
	if s.DeviceBytes == 0 {
		return e
	}
	if e.DeviceBytes = &s.DeviceBytes; !m.fits(s) {
		e.Problem = fmt.Sprintf("The model needs about %.1f GiB on each device, with %.1f of weights and %.0f tokens of context, and the engine has %.1f of %.1f GiB. %s",
			m.needed(s)/gibibyte, m.weights(s)/gibibyte, cmp.Or(s.Context, m.Context), s.Usable*float64(s.DeviceBytes)/gibibyte, float64(s.DeviceBytes)/gibibyte, m.advice(s))
	}
	return e
}

func (m Model) weights(s Setup) float64 {
	if m.WeightBits == 0 {
		return m.WeightBytes / s.Devices
	}
	// Engines load 32-bit weights as 16-bit ones, unless they are told otherwise.
	return m.WeightBytes * cmp.Or(s.WeightBits, min(16, m.WeightBits)) / m.WeightBits / s.Devices
}

// layerCache returns what one token takes on a device, for each of the model's layers.
func (m Model) layerCache(s Setup) float64 {
	stages := s.Stages
	if m.SplitsLayers {
		stages = s.Devices
	}
	heads := max(1, m.Heads/(s.Devices/stages))
	return heads * m.HeadValues * cmp.Or(s.CacheBits, max(16, s.WeightBits)) / 8 / stages
}

func (m Model) needed(s Setup) float64 {
	context := cmp.Or(s.Context, m.Context)
	return m.weights(s) + workingBytes + m.layerCache(s)*(m.FullLayers*context+m.WindowLayers*min(context, m.Window+windowSlack))
}

func (m Model) fits(s Setup) bool { return m.needed(s) <= s.Usable*float64(s.DeviceBytes) }

// advice lists each change that would be enough by itself.
func (m Model) advice(s Setup) string {
	var ways []string
	for more := s; more.Devices < 64; {
		if more.Devices *= 2; m.fits(more) {
			ways = append(ways, fmt.Sprintf("%.0f devices", more.Devices))
			break
		}
	}
	for shorter := s; cmp.Or(shorter.Context, m.Context) >= 2*shortestContext; {
		if shorter.Context = math.Floor(cmp.Or(shorter.Context, m.Context) / 2); m.fits(shorter) {
			ways = append(ways, fmt.Sprintf("a maxModelLen of %.0f", shorter.Context))
			break
		}
	}
	for _, bits := range []float64{8, 4} {
		smaller := s
		if smaller.WeightBits = bits; m.WeightBits > 0 && m.fits(smaller) {
			ways = append(ways, fmt.Sprintf("weights of %.0f bits", bits))
			break
		}
	}
	if len(ways) == 0 {
		return "No one change would be enough: take larger devices, or a smaller model."
	}
	return "It would fit with " + strings.Join(ways, ", or with ") + "."
}
