package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
	"infergate/internal/spec"
)

const (
	mostCustomIDBytes = 512
	// The problems are stored with the batch, and sent with each reading of it.
	mostProblems, mostProblemBytes = 1000, 100 << 10
)

// prefixLengths are those by which lines are gathered, in bytes.
var prefixLengths = [...]int{256, 1 << 10, 4 << 10, 16 << 10}

// line is one request of an input file. Its body stays in the file until its turn.
type line struct {
	// number counts every line of the file from 1, as an editor does.
	number   int
	customID string
	offset   int64
	length   int
	// prefix has the hashes of its prompt's beginning.
	prefix [len(prefixLengths)]uint32
}

// input is what a file holds. It must not run if it has any problem.
type input struct {
	model    string
	lines    []line
	problems []spec.BatchProblem

	endpoint string
	// ofTrial is true if the requests may be streams, and name any models.
	ofTrial      bool
	problemBytes int
	// firstUse has the number of the line that has each custom_id.
	firstUse map[string]int
}

// forTrial stands for an endpoint if the file is a trial's. Its first request then says which.
const forTrial = ""

// readInput returns the lines in the order in which to run them: those with a common prefix together, so that they
// find it cached. Its error is the reader's.
func readInput(file io.Reader, endpoint string) (*input, error) {
	in := &input{endpoint: endpoint, ofTrial: endpoint == forTrial, firstUse: map[string]int{}}
	var offset, next int64
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, int(mostLineBytes))
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, text, err := bufio.ScanLines(data, atEOF)
		offset, next = next, next+int64(advance)
		return advance, text, err
	})
	number := 1
	for ; !in.hasEnoughProblems() && len(in.lines) <= mostLines && lines.Scan(); number++ {
		text := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")) // on any line, as files get joined
		switch {
		case bytes.IndexByte(text, 0) >= 0:
			in.refuse(number, "", "invalid_encoding", "The file has zero bytes, so it is UTF-16, compressed or no text. Save it as plain UTF-8.")
			return in, nil
		case len(bytes.TrimSpace(text)) > 0:
			in.add(line{number: number}, text, offset+int64(len(lines.Bytes())-len(text)))
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		in.refuse(number, "", "line_too_long", "The line has over %s. Each request needs a line of its own.", mostLineBytes)
	case err != nil:
		return nil, err
	case in.hasEnoughProblems():
		in.refuse(0, "", "too_many_problems", "The lines after %d were not checked.", number-1)
	case len(in.lines) > mostLines:
		in.refuse(number-1, "", "too_many_requests", "The file has over %d requests. Split it.", mostLines)
	case len(in.lines)+len(in.problems) == 0:
		in.refuse(0, "", "empty_file", "The file has no request. Put one on each line, as JSON.")
	}
	slices.SortStableFunc(in.lines, func(a, b line) int { return slices.Compare(a.prefix[:], b.prefix[:]) })
	in.firstUse = nil
	return in, nil
}

func (in *input) refuse(number int, param, code, format string, args ...any) {
	problem := spec.BatchProblem{Code: code, Message: fmt.Sprintf(format, args...)}
	if number > 0 {
		problem.Line = &number
	}
	if param != "" {
		problem.Param = &param
	}
	in.problems, in.problemBytes = append(in.problems, problem), in.problemBytes+len(problem.Message)+len(param)
}

func (in *input) hasEnoughProblems() bool {
	return len(in.problems) >= mostProblems || in.problemBytes >= mostProblemBytes
}

// add checks the text of a line, which begins at an offset of the file.
func (in *input) add(l line, text []byte, offset int64) {
	request, err := rawjson.Parse(text)
	if err != nil {
		in.refuse(l.number, "", "invalid_json_line", "The line %v. Each line must be one whole request in JSON, with no list around them.", err)
		return
	} else if !utf8.Valid(text) {
		in.refuse(l.number, "", "invalid_encoding", "The line is not UTF-8. Save the file as that.")
		return
	}
	for name := range rawjson.Fields(bytes.TrimSpace(text)) {
		if !slices.Contains([]string{"custom_id", "method", "url", "body"}, string(name)) {
			in.refuse(l.number, refusal.Clip(string(name)), "unknown_parameter", "A line has only custom_id, method, url and body. The request's own fields go in body.")
			break
		}
	}
	l.customID = in.checkID(l.number, request.String("custom_id"))
	if method := request.Raw("method"); method != nil && !strings.EqualFold(request.String("method"), "POST") {
		in.refuse(l.number, "method", "invalid_method", "method must be POST.")
	}
	url := request.String("url")
	if in.endpoint = cmp.Or(in.endpoint, url); url != in.endpoint {
		in.refuse(l.number, "url", "mismatched_endpoint", "url is %q, but must be the batch's endpoint, %s.", refusal.Clip(url), in.endpoint)
	}
	body, raw := request.Object("body"), request.Raw("body")
	if !body.Valid() {
		in.refuse(l.number, "body", "missing_required_parameter", "body must be the request, as a JSON object.")
		return
	}
	if !in.ofTrial {
		in.checkBody(l.number, body)
	}
	l.offset, l.length, l.prefix = offset+int64(bytes.Index(text, raw)), len(raw), hashPrefixes(body)
	in.lines = append(in.lines, l)
}

func (in *input) checkID(number int, id string) string {
	switch earlier, used := in.firstUse[id]; {
	case id == "" || len(id) > mostCustomIDBytes:
		in.refuse(number, "custom_id", "invalid_custom_id", "custom_id must be a string of 1 to %d bytes, in quotes.", mostCustomIDBytes)
		return ""
	case used:
		in.refuse(number, "custom_id", "duplicate_custom_id", "custom_id is %q, as on line %d. Give each request its own.", refusal.Clip(id), earlier)
	default:
		in.firstUse[id] = number
	}
	return id
}

func (in *input) checkBody(number int, body rawjson.Object) {
	model := body.String("model")
	switch in.model = cmp.Or(in.model, model); {
	case model == "":
		in.refuse(number, "body.model", "missing_required_parameter", "body needs a model. GET /v1/models lists them.")
	case model != in.model:
		in.refuse(number, "body.model", "mismatched_model", "The model is %q, but that of the first request is %q. Make a batch for each.", refusal.Clip(model), refusal.Clip(in.model))
	}
	if body.True("stream") {
		in.refuse(number, "body.stream", "invalid_request", "A batch's answers are not streamed. Remove stream.")
	}
}

// hashPrefixes leaves 0 for the lengths that a prompt does not reach, so that short ones keep the order of the file.
func hashPrefixes(body rawjson.Object) (hashes [len(prefixLengths)]uint32) {
	parts, _ := dialect.Prompt(body)
	var hash xxhash.Digest
	hash.Reset()
	hashed, level := 0, 0
	for _, part := range parts {
		for level < len(prefixLengths) && len(part) > 0 {
			n, _ := hash.Write(part[:min(len(part), prefixLengths[level]-hashed)])
			if part, hashed = part[n:], hashed+n; hashed == prefixLengths[level] {
				hashes[level], level = uint32(hash.Sum64()), level+1
			}
		}
	}
	return hashes
}
