package engine

import (
	"regexp"
	"strings"
)

// sign is something that an engine prints, and what it means.
type sign struct {
	pattern *regexp.Regexp
	// meaning may quote the pattern's groups, as $1.
	meaning string
}

func newSign(pattern, meaning string) sign {
	return sign{regexp.MustCompile(pattern), meaning}
}

// last returns the meaning of the sign's last match in output, and where that match ends. It is 0 for none.
func (s sign) last(output string) (meaning string, end int) {
	matches := s.pattern.FindAllStringSubmatchIndex(output, -1)
	if matches == nil {
		return "", 0
	}
	match := matches[len(matches)-1]
	const longest = 500 // a group may hold anything
	meaning = string(s.pattern.ExpandString(nil, s.meaning, output, match))
	return strings.ToValidUTF8(meaning[:min(len(meaning), longest)], ""), match[1]
}

// The stages of a start. Each reads on from a replica's name.
const (
	startingUp = "is starting its engine"
	// Downloading may be followed by how much has come.
	Downloading = "is downloading the model"
	loading     = "is loading the model"
	warmingUp   = "is warming up"
)

// Stage says what a replica that is starting does now, by its latest output. It is empty if that does not tell.
func Stage(output string) (stage string) {
	latest := 0
	for _, e := range All() {
		for _, s := range e.stages {
			if meaning, end := s.last(output); end > latest {
				stage, latest = meaning, end
			}
		}
	}
	return stage
}

// The failures that several engines have. Each is one sentence: the cause, and then the fix.
const (
	unknownFlag        = "The engine has no flag $1: correct it or take it out, in extraArgs or inferenceRuntimeConfig."
	outOfMemory        = "The model does not fit in the memory: use more or larger devices, or a quantized or smaller model."
	contextTooLong     = "The context is too long for the memory: lower maxModelLen, or give the replica more memory."
	beyondModelContext = "The context of $1 tokens is longer than the model's own: set maxModelLen to $2 or less."
	noChatTemplate     = "The model has no chat template: use /v1/completions, deploy its instruct version, or give it the flag --chat-template."
)

// NoSuchPath is the failure of a replica whose model is not where its revision says.
func NoSuchPath(path string) string {
	return "There is no model at " + path + ": correct the path, or put the files there."
}

// libraryFailures come from the Python libraries that most engines are built on.
var libraryFailures = []sign{
	newSign(`error: unrecognized arguments: (\S+)`, unknownFlag),
	newSign(`error: argument (\S+): (invalid choice|invalid \w+ value|expected)`, "The engine refuses the value of $1: its last lines say what it takes."),
	newSign(`GatedRepoError|trying to access a gated repo`,
		"The model is gated: accept its terms on Hugging Face, and name a secret with your token in hfTokenSecret."),
	newSign(`RevisionNotFoundError|is not a valid git identifier`, "The model has no such version: correct modelVersion."),
	newSign(`RepositoryNotFoundError|is not a local folder and is not a valid model identifier|Invalid repository ID or local directory`,
		"There is no such model: check its name, and if it is private, name a secret with your token in hfTokenSecret."),
	newSign(`Repo id must be in the form [^:]*: '(/[^']*)'`, NoSuchPath("$1")),
	newSign(`LocalEntryNotFoundError|We couldn't connect to`,
		"The model cannot be downloaded: check its name, and that the replica can reach Hugging Face."),
	newSign(`NoCredentialsError|InvalidAccessKeyId|SignatureDoesNotMatch|\(AccessDenied\)|DefaultCredentialsError`,
		"The model's bucket refuses the replica: give it credentials from secrets, in environ."),
	newSign(`NoSuchBucket`, "The model's bucket does not exist: check its name, and AWS_ENDPOINT_URL if it is not Amazon's."),
	newSign(`pass the argument .trust_remote_code=True|contains custom code which must be executed`, "The model needs code of its own: if you trust that, pass --trust-remote-code, with a commit in modelVersion."),
	newSign(`(?:CUDA|HIP|XPU) out of memory|OutOfMemoryError|DefaultCPUAllocator: can't allocate memory`, outOfMemory),
}

// OutputLines is how much of a replica's output Diagnose needs. A Python engine's first error can stand
// hundreds of lines above its last.
const OutputLines = 1000

// Diagnose returns the cause of a usual failure and its fix, in one sentence, or "" if output shows none.
// It knows every engine's failures, as a custom command may run any of them.
func Diagnose(output string) string {
	var failures []sign
	for _, e := range All() {
		failures = append(failures, e.failures...)
	}
	return firstMeaning(append(failures, libraryFailures...), output)
}

// DiagnoseRefusal is Diagnose for the message of an error with which an engine answered a request.
func DiagnoseRefusal(message string) string {
	var refusals []sign
	for _, e := range All() {
		refusals = append(refusals, e.refusals...)
	}
	return firstMeaning(refusals, message)
}

func firstMeaning(signs []sign, text string) string {
	for _, s := range signs {
		if meaning, end := s.last(text); end > 0 {
			return meaning
		}
	}
	return ""
}
