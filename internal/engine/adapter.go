package engine

import (
	"encoding/json"
	"strings"

	"infergate/internal/spec"
)

// serveAdapter records what the engine calls an adapter.
func (c *Command) serveAdapter(name, engineName string) {
	if c.Serving.Adapters == nil {
		c.Serving.Adapters = map[string]string{}
	}
	c.Serving.Adapters[name] = engineName
}

// loadAdapters passes the adapters as name=path after a flag, and returns them. If the caller gives that
// flag, its adapters take the place of loraAdapters, and can be called just the same.
func (c *Command) loadAdapters(l Launch, flag string) []spec.Adapter {
	adapters := l.Adapters
	own, given := c.engine.FindFlag(l.Runtime, flag)
	if given {
		adapters, c.Serving.Adapters = parseAdapters(own.Values), nil
	}
	var pairs []string
	for _, a := range adapters {
		c.serveAdapter(a.Name, a.Name)
		pairs = append(pairs, a.Name+"="+a.Model)
	}
	if len(pairs) > 0 {
		c.prefer("--enable-lora")
	}
	if len(pairs) > 0 && !given {
		c.flag(flag, pairs...)
	}
	return adapters
}

// parseAdapters reads each as name=path, as a path alone, or as the JSON that vLLM or SGLang takes.
func parseAdapters(values []string) (adapters []spec.Adapter) {
	for _, value := range values {
		var object struct {
			Name, Path string
			LoraName   string `json:"lora_name"`
			LoraPath   string `json:"lora_path"`
		}
		switch name, path, named := strings.Cut(value, "="); {
		case json.Unmarshal([]byte(value), &object) == nil:
			adapters = append(adapters, spec.Adapter{Name: object.Name + object.LoraName, Model: object.Path + object.LoraPath})
		case named:
			adapters = append(adapters, spec.Adapter{Name: name, Model: path})
		default:
			adapters = append(adapters, spec.Adapter{Name: value, Model: value})
		}
	}
	return adapters
}
