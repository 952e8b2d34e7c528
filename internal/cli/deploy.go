package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
)

// enum is the type of a flag whose value the API takes in upper case.
type enum string

// inputFlags are the flags of deploy that each fill one field of CreateDeploymentInput.
var inputFlags = []struct {
	name, path, usage string
	zero              any
}{
	{"name", "metadata.name", "`name` of the deployment, and so the model of its requests (default: from MODEL)", ""},
	{"engine", "initialRevision.modelRuntimeConfig.runtimeVariantId", "vllm, sglang, llama.cpp, ollama, custom or simulator (default: from MODEL)", ""},
	{"model-version", "initialRevision.modelVersion", "Hugging Face `commit`, tag or branch", ""},
	{"image", "initialRevision.image.reference", "container image `reference`", ""},
	{"preset", "initialRevision.revisionPresetId", "`name` of a revision preset to start from", ""},
	{"group", "initialRevision.resourceConfig.resourceGroup.name", "`name` of the resource group", ""},
	{"machine", "initialRevision.resourceConfig.machine", "`name` of one of the group's machines", ""},
	{"hf-token-secret", "initialRevision.modelRuntimeConfig.hfTokenSecret", "`name` of the secret with a Hugging Face token", ""},
	{"tensor-parallel-size", "initialRevision.modelRuntimeConfig.tensorParallelSize", "`GPUs` over which to split each layer", 0},
	{"max-model-len", "initialRevision.modelRuntimeConfig.maxModelLen", "the longest context, in `tokens`", 0},
	{"replicas", "replicaCount", "`number` of replicas (default 1)", 0},
	{"min-replicas", "scaling.minReplicas", "lower `bound` for autoscaling", 0},
	{"max-replicas", "scaling.maxReplicas", "upper `bound` for autoscaling", 0},
	{"idle", "scaling.idleSeconds", "go to zero after this long without a request", time.Duration(0)},
	{"min-awake", "scaling.minAwakeSeconds", "with --idle, keep its devices for this long before another may take them (default 30s)", time.Duration(0)},
	{"priority", "scaling.priority", "high, normal or low: it gives its devices up only to an equal or higher one", enum("")},
	{"max-concurrency", "options.maxConcurrency", "`requests` that a replica runs at once; the rest wait by priority (default: no limit)", 0},
	{"queue-timeout", "options.queueTimeoutSeconds", "how long those wait before they are refused (default 1m)", time.Duration(0)},
	{"max-attempts", "options.maxAttempts", "`replicas` that one request may try (default 3, or 1 for a command of your own)", 0},
	{"stall-timeout", "options.stallTimeoutSeconds", "move an answer to another replica after this long a silence", time.Duration(0)},
	{"public", "networkAccess.openToPublic", "serve requests without a key", false},
}

// slotFlags are the flags of deploy that each ask for a resource.
var slotFlags = []struct{ name, slot, usage string }{
	{"gpus", "cuda.device", "`number` of NVIDIA GPUs for each replica"},
	{"cpu", "cpu", "`cores` for each replica"},
	{"memory", "mem", "`size` of each replica's memory, such as 16g"},
}

// deployFlags are the flags of deploy that are in neither table.
type deployFlags struct {
	values, secrets, tags []string
	definition, price     string
	dryRun                bool
}

func deployCommand() *cobra.Command {
	var f deployFlags
	cmd := command("deploy [MODEL] [-- ENGINE ARGUMENTS...]", "Deploy a model", cobra.ArbitraryArgs, f.deploy, withWait, withAck, withShare, withExample(
		`  infergate deploy ./qwen2.5-0.5b-instruct-q4_k_m.gguf --name qwen
  infergate deploy Qwen/Qwen2.5-7B-Instruct --gpus 1 -- --enable-prefix-caching
  infergate deploy ollama://qwen3:8b
  infergate deploy --gpus 1 -- vllm serve Qwen/Qwen3-8B --reasoning-parser qwen3
  infergate deploy --engine simulator`))
	cmd.Long = "Deploy a Hugging Face ID, a file or folder, or an hf://, pvc://, oci://, s3://, gs:// or ollama:// address.\n" +
		"After -- come the engine's flags, or its whole command as a recipe gives it.\n" +
		"Like apply, it makes the deployment of that name exactly what the flags say, so it can be run again with others."
	flags := cmd.Flags()
	for _, flag := range inputFlags {
		switch flag.zero.(type) {
		case string, enum:
			flags.String(flag.name, "", flag.usage)
		case int:
			flags.Int(flag.name, 0, flag.usage)
		case bool:
			flags.Bool(flag.name, false, flag.usage)
		case time.Duration:
			flags.Duration(flag.name, 0, flag.usage)
		}
	}
	for _, flag := range slotFlags {
		flags.String(flag.name, "", flag.usage)
	}
	flags.StringArrayVarP(&f.values, "env", "e", nil, "a variable, as `VARIABLE=VALUE`")
	flags.StringArrayVar(&f.secrets, "secret", nil, "a variable from a project secret, as `VARIABLE=SECRET`")
	flags.StringArrayVar(&f.tags, "tag", nil, "a `tag` for the deployment")
	flags.StringVar(&f.definition, "definition", "", "model-definition.yaml `file` on this machine")
	flags.StringVar(&f.price, "price", "", "`INPUT/OUTPUT` for a million tokens (default: as before)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the plan, and change nothing")
	return cmd
}

func (f *deployFlags) deploy(ctx context.Context, s *session, args []string) error {
	input, err := f.input(s, args)
	if err != nil {
		return err
	}
	m := manifest{kind: deploymentKind, input: input}
	if f.dryRun {
		return new(planFlags).plan(ctx, s, documentSet{manifests: []manifest{m}})
	}
	if err := s.addSharedFlags(m); err != nil {
		return err
	}
	payload, err := s.send(ctx, "applyDeployment", "CreateDeploymentInput", input, appliedFields(deploymentKind)+changeListFields)
	if err != nil {
		return err
	}
	s.sayChanges(m, payload.Get("changes"))
	if err := s.follow(ctx, payload.Get("deployment"), checkRollout); err != nil {
		return err
	}
	s.say("OpenAI clients reach it at %s/v1 as the model %q. Try: infergate chat %s", s.base, m.name(), shellQuote(m.name()))
	return nil
}

// sayChanges shows what deploy did to a deployment that existed, since it resets whatever its flags do not say.
func (s *session) sayChanges(m manifest, changes gjson.Result) {
	if isNew := changes.Get(`#(path=="metadata.name")`).Exists(); isNew || len(changes.Array()) == 0 {
		return
	}
	s.say("%s existed, and is now as these flags say:", m.name())
	for _, change := range changes.Array() {
		s.say("  %s", changeLine(change))
	}
}

func (f *deployFlags) input(s *session, args []string) (object, error) {
	flags, input := s.cmd.Flags(), object{}
	revision := child(input, "initialRevision")
	var line engineLine
	if dash := flags.ArgsLenAtDash(); dash >= 0 {
		words, engine := args[dash:], flags.Lookup("engine").Value.String()
		line, args = parseEngineLine(words), args[:dash]
		// An image or a definition of the user's own, or another engine, gets the words as they are.
		own := flags.Changed("image") || flags.Changed("preset") || f.definition != ""
		if engine == "" && own || engine != "" && engine != line.engine {
			line = engineLine{args: words}
		}
		line.addTo(child(revision, "modelRuntimeConfig"))
	}
	if line.model != "" && !slices.Contains(args, line.model) {
		args = append(args, line.model)
	}
	if len(args) > 1 {
		return nil, fmt.Errorf("deploy takes one model, but got %q; name it with --name, and put the engine's arguments after --", args)
	}
	for _, note := range line.notes {
		s.say("%s", note)
	}
	name := cmp.Or(flags.Lookup("preset").Value.String(), flags.Lookup("engine").Value.String())
	if len(args) == 1 {
		revision["model"], name = localPath(args[0], "."), cmp.Or(line.servedName, nameFor(args[0]))
	}
	child(input, "metadata")["name"] = name
	child(input, "metadata")["tags"] = f.tags

	for _, flag := range inputFlags {
		if flags.Changed(flag.name) {
			keys := strings.Split(flag.path, ".")
			child(input, keys[:len(keys)-1]...)[keys[len(keys)-1]] = flagValue(flags, flag.name, flag.zero)
		}
	}
	if (manifest{kind: deploymentKind, input: input}).name() == "" {
		return nil, errors.New("say what to deploy: a MODEL, or --name with --image or --definition; `infergate deploy --engine simulator` needs neither")
	}

	var slots []object
	for _, flag := range slotFlags {
		if flags.Changed(flag.name) {
			slots = append(slots, object{"resourceType": flag.slot, "quantity": flags.Lookup(flag.name).Value.String()})
		}
	}
	if slots != nil {
		child(revision, "resourceConfig", "resourceSlots")["entries"] = slots
	}
	entries, err := variableEntries(append(line.variables, f.values...), f.secrets)
	if entries != nil {
		child(revision, "modelRuntimeConfig", "environ")["entries"] = entries
	}
	return input, errors.Join(err, s.addDefinition(input, f.definition), f.addSharing(s, input))
}

func (f *deployFlags) addSharing(s *session, input object) (err error) {
	if projects := s.sharedWith(); projects != nil {
		child(input, "networkAccess")["sharedWith"] = projects
	}
	if s.cmd.Flags().Changed("price") {
		input["price"], err = parsePrice(f.price)
	}
	return err
}

func flagValue(flags *pflag.FlagSet, name string, zero any) any {
	switch zero.(type) {
	case enum:
		return strings.ToUpper(flags.Lookup(name).Value.String())
	case int:
		value, _ := flags.GetInt(name)
		return value
	case bool:
		value, _ := flags.GetBool(name)
		return value
	case time.Duration:
		value, _ := flags.GetDuration(name)
		return int((value + time.Second - 1) / time.Second)
	}
	return flags.Lookup(name).Value.String()
}

// localPath makes a model absolute if it is a path from dir. A name such as org/model is a Hugging Face ID
// even where a folder of that name exists, so that a command means the same in every directory.
func localPath(model, dir string) string {
	if rest, ok := strings.CutPrefix(model, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	first, _, nested := strings.Cut(model, "/")
	isFile := strings.EqualFold(filepath.Ext(model), ".gguf") && !filepath.IsAbs(model) && !strings.Contains(model, "://")
	if isFile && nested {
		_, err := os.Stat(filepath.Join(dir, model))
		isFile = err == nil
	}
	if first == "." || first == ".." || isFile {
		if absolute, err := filepath.Abs(filepath.Join(dir, model)); err == nil {
			return absolute
		}
	}
	return model
}

// nameFor keeps a Hugging Face ID whole, as clients know models by it, and shortens a path to its last part.
func nameFor(model string) string {
	if id, ok := strings.CutPrefix(model, "hf://"); ok {
		return id
	}
	if path := localPath(model, "."); filepath.IsAbs(path) || strings.Contains(path, "://") {
		return strings.TrimSuffix(filepath.Base(path), ".gguf")
	}
	return model
}
