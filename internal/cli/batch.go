package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func batchCommand() *cobra.Command {
	var p prompts
	run := command("run FILE", "Run a file of requests or of prompts, and save the results", cobra.ExactArgs(1),
		func(ctx context.Context, s *session, args []string) error { return runBatch(ctx, s, args[0], p) }, withWait, withExample(
			`  infergate batch run requests.jsonl
  infergate batch run prompts.txt --model chat --max-tokens 200 --out answers.jsonl`))
	run.Long = "FILE has one of OpenAI's batch requests on each line, or with --model one prompt, whose custom_id is then line-<number>.\n" +
		"The batch goes on if this command ends. `infergate batch results` waits for it again."
	run.Flags().StringVar(&p.model, "model", "", "`name` of the model for a file of prompts")
	run.Flags().StringVar(&p.endpoint, "endpoint", "", "for prompts: chat, completions, embeddings or responses (default chat)")
	run.Flags().IntVar(&p.maxTokens, "max-tokens", 0, "for prompts: the most `tokens` of each answer")
	run.Flags().String("out", "", "`file` for the results, or - (default: FILE with the ending .results.jsonl)")
	results := command("results ID", "Wait for a batch, and print its results", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
		return s.collectBatch(ctx, args[0], cmp.Or(s.flag("out"), "-"))
	})
	results.Flags().String("out", "", "`file` for the results (default: standard output)")
	return group("batch", "Run many requests on capacity that would be idle",
		run, command("list", "List batches", cobra.NoArgs, listBatches), results,
		command("cancel ID", "Stop a batch, and keep what it has done", cobra.ExactArgs(1), cancelBatch))
}

func runBatch(ctx context.Context, s *session, name string, p prompts) error {
	out, err := resultsFile(name, s.flag("out"), s.noWait)
	if err = cmp.Or(p.check(), err); err != nil {
		return err
	}
	file, endpoint, err := s.uploadRequests(ctx, name, p)
	if err != nil {
		return err
	}
	body, _ := json.Marshal(object{"input_file_id": file, "endpoint": endpoint, "completion_window": "24h"})
	batch, err := s.rest(ctx, http.MethodPost, "/batches", "application/json", bytes.NewReader(body))
	// A batch keeps its file for as long as it needs it.
	_, _ = s.rest(ctx, http.MethodDelete, "/files/"+file, "", nil)
	if err != nil {
		return err
	}
	id := batch.Get("id").Str
	if s.noWait {
		s.printResult(batch, "%s", id)
		return nil
	}
	s.say("The batch %s goes on if you stop this command. Get it later with: infergate batch results %[1]s", id)
	return s.collectBatch(ctx, id, out)
}

// resultsFile returns where to write. It overwrites only a file that --out names, and never the input.
func resultsFile(input, out string, noWait bool) (string, error) {
	switch {
	case noWait && out != "":
		return "", errors.New("--no-wait writes no results; give --out to `infergate batch results` instead")
	case noWait || out == "" && input == "-":
		return "-", nil
	}
	name := cmp.Or(out, strings.TrimSuffix(input, filepath.Ext(input))+".results.jsonl")
	existing, err := os.Stat(name)
	if from, _ := os.Stat(input); err == nil && (out == "" || os.SameFile(existing, from)) {
		return "", fmt.Errorf("%s exists; choose another file with --out", name)
	}
	_, err = os.Stat(filepath.Dir(name))
	return name, err
}

// collectBatch waits for a batch, writes its results, and fails unless every line has succeeded.
func (s *session) collectBatch(ctx context.Context, id, out string) error {
	batch, err := s.awaitBatch(ctx, id)
	if err != nil {
		return err
	}
	counts := batch.Get("request_counts")
	if files := append(texts(batch.Get("output_file_id")), texts(batch.Get("error_file_id"))...); len(files) > 0 {
		if err := s.saveResults(ctx, files, out); err != nil {
			return err
		}
		if out != "-" {
			s.printResult(batch, "%s answered and %s failed, in %s", counts.Get("completed"), counts.Get("failed"), out)
		}
	}
	var problems []error
	for _, p := range batch.Get("errors.data").Array() {
		problems = append(problems, errors.New(strings.TrimPrefix(fmt.Sprintf("line %s: %s", p.Get("line"), p.Get("message")), "line : ")))
	}
	if status := batch.Get("status").Str; status != "completed" {
		return cmp.Or(errors.Join(problems...), fmt.Errorf("the batch is %s, after %s of %s lines", status, counts.Get("completed"), counts.Get("total")))
	} else if counts.Get("failed").Int() > 0 {
		return fmt.Errorf("%s lines have failed; they are the last of the results", counts.Get("failed"))
	}
	return nil
}

func (s *session) saveResults(ctx context.Context, files []string, out string) error {
	to := s.out
	for i, id := range files {
		content, err := s.openREST(ctx, http.MethodGet, "/files/"+id+"/content", "", nil)
		if err != nil {
			return err
		}
		defer content.Close()
		if i == 0 && out != "-" {
			file, err := os.Create(out)
			if err != nil {
				return err
			}
			defer file.Close()
			to = file
		}
		if _, err := io.Copy(to, content); err != nil {
			return fmt.Errorf("the results are not whole, so get them again: %w", err)
		}
	}
	return nil
}

func listBatches(ctx context.Context, s *session, _ []string) error {
	var batches []gjson.Result
	for after, more := "", true; more; {
		page, err := s.rest(ctx, http.MethodGet, "/batches?limit=100&after="+after, "", nil)
		if err != nil {
			return err
		}
		batches, after, more = append(batches, page.Get("data").Array()...), page.Get("last_id").Str, page.Get("has_more").Bool()
	}
	s.printRows(batches, "There are no batches.", field("ID", "id"), field("STATUS", "status"), field("MODEL", "model"),
		field("TOTAL", "request_counts.total"), field("COMPLETED", "request_counts.completed"), field("FAILED", "request_counts.failed"),
		column{"AGE", func(row gjson.Result) string {
			return shortDuration(time.Since(time.Unix(row.Get("created_at").Int(), 0)))
		}},
		field("MESSAGE", "errors.data.0.message"))
	return nil
}

func cancelBatch(ctx context.Context, s *session, args []string) error {
	batch, err := s.rest(ctx, http.MethodPost, "/batches/"+url.PathEscape(args[0])+"/cancel", "", nil)
	if err == nil {
		s.printResult(batch, "%s: %s", batch.Get("id"), batch.Get("status"))
	}
	return err
}
