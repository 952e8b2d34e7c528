package engine

import (
	"cmp"
	_ "embed" // for the script that starts it
	"path"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Ollama is Ollama.
var Ollama = &Engine{
	ID:          uuid.MustParse("4d2c7b18-6a95-4f03-8e7c-d1b09f3a5e99"),
	Name:        "ollama",
	Description: "Ollama, for the models of its library and GGUF files, on CPUs and GPUs.",
	Images: []Image{
		{"cpu", "ollama/ollama:0.24.0", ""},
		{"cuda", "ollama/ollama:0.24.0", spec.SlotCUDA},
		{"rocm", "ollama/ollama:0.24.0-rocm", spec.SlotROCm},
	},
	Port: 11434,
	// The server answers with no model at all. Its script gives the model this name only once it is loaded.
	HealthPath:    "/v1/models/" + ollamaModel,
	loadingStatus: 404,
	OpenAI:        true,
	Requests:      Requests{NoOrigin: true},
	Program:       []string{"ollama"},
	Install:       "brew install ollama, or conda install -c conda-forge ollama",
	CacheVariable: "OLLAMA_MODELS",
	NeedsModel:    true,
	variables:     map[Option]string{MaxModelLen: "OLLAMA_CONTEXT_LENGTH"},
	launch:        launchOllama,
	stages: []sign{
		newSign(`ollama: starting`, startingUp),
		newSign(`ollama: pulling`, Downloading),
		newSign(`ollama: pulled ([\d.]+ \w+)/ *([\d.]+ \w+)`, Downloading+" ($1 of $2)"),
		newSign(`ollama: (?:importing|loading)`, loading),
	},
	failures: []sign{
		newSign(`pull model manifest: file does not exist`, "Ollama's library has no such model: check its name and tag."),
		newSign(`pull model manifest: `, "The model cannot be downloaded: check its name, and that the replica can reach its registry."),
		newSign(`ollama: there is no file (.*)`, NoSuchPath("$1")),
		newSign(`model requires more system memory`, outOfMemory),
	},
}

// ollamaModel is what every replica calls its model, as Ollama takes few characters in a name.
const ollamaModel = "ollama"

//go:embed ollama.sh
var ollamaScript string

func launchOllama(c *Command, l Launch) {
	c.wrap(ollamaScript)
	c.Serving.Model = ollamaModel
	switch m := l.Model; {
	case m.File != "":
		c.problems.Add("model", `picks a file of its repository, but ollama picks by quantization: write it as "org/model-GGUF:Q4_K_M"`)
	case m.Hub:
		c.literal(ollamaPull("hf.co/" + m.Location + ":" + cmp.Or(m.Quant, "latest"))...)
	case strings.HasPrefix(m.Location, "ollama://"):
		c.literal(ollamaPull(strings.TrimPrefix(m.Location, "ollama://"))...)
	case m.Location != "" && !strings.EqualFold(path.Ext(m.Location), ".gguf"):
		c.problems.Add("model", `must be a .gguf file for ollama, or one of its library, as in "ollama://qwen3:8b"`)
	default:
		c.literal("import", m.Location)
	}
	c.env("OLLAMA_HOST", l.ListenHost()+":"+PortRef)
	c.env("OLLAMA_KEEP_ALIVE", "-1") // sleeping is for the deployment's idleSeconds to decide
	c.env("OLLAMA_NO_CLOUD", "1")
	c.env("OLLAMA_NOPRUNE", "1") // a replica lists one model, and would take all other weights for unused
	c.takesNoFlags("is not passed to ollama, which takes no flags: set its OLLAMA_ variables in environ")
}

// ollamaPull returns the script's arguments for a model of a registry: its name, the path at which Ollama
// keeps its manifest, and the flags of ollama pull.
func ollamaPull(name string) []string {
	folders, last := path.Split(name)
	model, tag, _ := strings.Cut(last, ":")
	// What a name leaves out of its start is Ollama's own registry and library.
	given := strings.FieldsFunc(folders, func(r rune) bool { return r == '/' })
	place := append([]string{"registry.ollama.ai", "library"}[:2-len(given)], given...)
	args := []string{"pull", name, path.Join(place[0], place[1], model, cmp.Or(tag, "latest"))}
	if host, _, _ := strings.Cut(place[0], ":"); host == "localhost" || host == "127.0.0.1" {
		args = append(args, "--insecure") // a registry on the machine itself has no certificate
	}
	return args
}
