package cli

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const (
	csvFile      = "requests.csv"
	jsonlFile    = "requests.jsonl"
	manifestFile = "manifest.json"
	// capturePage is small because each capture has its bodies.
	capturePage = 100
)

var captureColumns = []string{
	"request_id", "received_at", "status_code", "method", "path", "latency_ms", "resource_id", "captured", "request_body_size",
	"response_body_size", "request_body", "response_body", "raw_content", "content_missing", "content_error", "x_request_id", "caller", "outcome",
}

// export writes a deployment's captured requests to three files.
type export struct {
	start, end, dir, requestID  string
	paths                       []string
	statuses                    []int
	allPaths, strict, overwrite bool

	pages, rows, captured, truncated int
}

func capturesCommand() *cobra.Command {
	var e export
	cmd := command("export NAME", "Write captured requests to requests.jsonl, requests.csv and manifest.json", cobra.ExactArgs(1), e.run, withNameCompletion)
	flags := cmd.Flags()
	flags.StringVar(&e.start, "start", "24h", "the first `time`: a span before now, such as 7d, a date, or RFC 3339")
	flags.StringVar(&e.end, "end", "0s", "the `time` before which to stop")
	flags.StringVar(&e.dir, "dir", ".", "`directory` for the files")
	flags.StringSliceVar(&e.paths, "path", []string{"/v1/chat/completions"}, "only requests to these `paths`")
	flags.BoolVar(&e.allPaths, "all-paths", false, "requests to any path")
	flags.IntSliceVar(&e.statuses, "status", nil, "only answers with these status `codes`")
	flags.StringVar(&e.requestID, "request-id", "", "only the request with this X-Request-Id `ID`, to any path")
	flags.BoolVar(&e.strict, "strict", false, "fail if a body was cut short when it was captured")
	flags.BoolVar(&e.overwrite, "overwrite", false, "replace the files of an earlier export")
	cmd.MarkFlagsMutuallyExclusive("path", "all-paths")
	return group("captures", "Work with captured requests", cmd)
}

// run writes into a hidden directory and then moves the files, the manifest last, so that files beside a
// manifest are always whole and belong to it.
func (e *export) run(ctx context.Context, s *session, args []string) (err error) {
	e.start, e.end = relativeTime(e.start, -1), relativeTime(e.end, -1)
	if e.allPaths = e.allPaths || e.requestID != "" && !s.cmd.Flags().Changed("path"); e.allPaths {
		e.paths = nil
	} else if len(e.paths) == 0 {
		return errors.New("--path is empty; --all-paths exports every path")
	}
	if e.dir, err = filepath.Abs(e.dir); err != nil {
		return err
	}
	files := []string{csvFile, jsonlFile, manifestFile}
	for _, name := range files {
		if _, err := os.Lstat(filepath.Join(e.dir, name)); err == nil && !e.overwrite {
			return fmt.Errorf("%s exists; add --overwrite, or choose another --dir", filepath.Join(e.dir, name))
		}
	}
	deployment, err := s.deployment(ctx, args[0], "name projectId options { capture { bodies } }")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(e.dir, 0o750); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(e.dir, ".export-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	if err := e.writeRows(ctx, s, deployment.Get("id").Str, staging); err != nil {
		return err
	}
	manifest, err := json.MarshalIndent(e.manifest(deployment), "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staging, manifestFile), append(manifest, '\n'), 0o600); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(e.dir, manifestFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, name := range files {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(e.dir, name)); err != nil {
			return err
		}
	}
	s.printResult(gjson.ParseBytes(manifest), "Wrote %d requests to %s.", e.rows, e.dir)
	if e.rows == 0 && !deployment.Get("options.capture").IsObject() {
		s.say("The deployment captures nothing. Set its options.capture to begin.")
	}
	return nil
}

func (e *export) writeRows(ctx context.Context, s *session, id, dir string) error {
	var files [2]*os.File
	for i, name := range []string{csvFile, jsonlFile} {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		files[i] = file
	}
	table, lines := csv.NewWriter(files[0]), bufio.NewWriter(files[1])
	// Both writers keep their first error for the end.
	_ = table.Write(captureColumns)
	err := e.eachCapture(ctx, s, id, func(capture gjson.Result) error {
		record, err := e.record(capture)
		cells := make([]string, len(captureColumns))
		for i, name := range captureColumns {
			cells[i] = cell(record[name])
		}
		_ = table.Write(cells)
		_, _ = lines.WriteString(compactJSON(record) + "\n")
		return err
	})
	if err != nil {
		return err
	}
	table.Flush()
	return errors.Join(table.Error(), lines.Flush(), files[0].Sync(), files[1].Sync())
}

// eachCapture goes from the oldest to the newest, a page at a time.
func (e *export) eachCapture(ctx context.Context, s *session, id string, each func(gjson.Result) error) error {
	variables := object{"id": id, "start": e.start, "end": e.end, "paths": e.paths, "statuses": e.statuses, "request": optional(e.requestID), "size": capturePage}
	for {
		deployment, err := s.call(ctx, `query($id: ID!, $start: DateTime!, $end: DateTime!, $paths: [String!], $statuses: [Int!], $request: String, $size: Int, $before: String) {
			deployment(id: $id) {
				requestCaptures(last: $size, before: $before, filter: {
					receivedAt: {before: $end}, NOT: {receivedAt: {before: $start}}, path: {in: $paths}, statusCode: {in: $statuses}, requestId: {equals: $request}
				}) {
					nodes { id receivedAt statusCode method path latencyMs replicaId requestBodySize responseBodySize requestBody responseBody truncated requestId caller outcome }
					pageInfo { hasPreviousPage startCursor }
				}
			}
		}`, variables)
		if err != nil {
			return err
		}
		e.pages++
		page := deployment.Get("requestCaptures")
		for _, capture := range slices.Backward(page.Get("nodes").Array()) {
			if err := each(capture); err != nil {
				return err
			}
		}
		if !page.Get("pageInfo.hasPreviousPage").Bool() {
			return nil
		}
		variables["before"] = page.Get("pageInfo.startCursor").Str
	}
}

func (e *export) record(capture gjson.Result) (object, error) {
	request, response := capture.Get("requestBody"), capture.Get("responseBody")
	captured := request.Type != gjson.Null || response.Type != gjson.Null
	number := func(path string) json.Number { return json.Number(capture.Get(path).Raw) }
	record := object{
		"request_id": capture.Get("id").Str, "received_at": capture.Get("receivedAt").Str, "status_code": number("statusCode"),
		"method": capture.Get("method").Str, "path": capture.Get("path").Str, "latency_ms": number("latencyMs"),
		"resource_id": optional(capture.Get("replicaId").Str), "captured": captured,
		"request_body_size": number("requestBodySize"), "response_body_size": number("responseBodySize"),
		"request_body": bodyValue(request), "response_body": bodyValue(response),
		"raw_content": nil, "content_missing": false, "content_error": nil,
		"x_request_id": capture.Get("requestId").Value(), "caller": capture.Get("caller").Value(), "outcome": capture.Get("outcome").Value(),
	}
	e.rows++
	if captured {
		e.captured++
	}
	if capture.Get("truncated").Bool() {
		e.truncated++
		record["content_error"] = "a body was cut short when it was captured"
		if e.strict {
			return record, fmt.Errorf("request %s: %s; without --strict its row says so", record["request_id"], record["content_error"])
		}
	}
	return record, nil
}

// bodyValue is a body's JSON object or list, or else its text, as for an event stream.
func bodyValue(body gjson.Result) any {
	if inner := gjson.Parse(body.Str); json.Valid([]byte(body.Str)) && (inner.IsObject() || inner.IsArray()) {
		return decodeJSON(inner)
	}
	return body.Value()
}

// cell writes a value for a spreadsheet, which would run text that begins like a formula.
func cell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		if strings.IndexAny(value, "\t\r\n") == 0 || strings.IndexAny(strings.TrimSpace(value), "=+-@＝＋－＠") == 0 {
			return "'" + value
		}
		return value
	}
	return compactJSON(value)
}

func (e *export) manifest(deployment gjson.Result) object {
	return object{
		"teamspace_id": deployment.Get("projectId").Str, "deployment_id": deployment.Get("id").Str, "deployment_name": deployment.Get("name").Str,
		"start": e.start, "end": e.end, "paths": e.paths, "include_all_paths": e.allPaths, "status_codes": e.statuses,
		"page_size": capturePage, "pages_fetched": e.pages,
		"row_count": e.rows, "captured_count": e.captured, "uncaptured_count": e.rows - e.captured,
		"missing_content_count": 0, "content_error_count": e.truncated,
		"artifacts": object{"csv": filepath.Join(e.dir, csvFile), "jsonl": filepath.Join(e.dir, jsonlFile)},
	}
}
