package simulator

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// forwardPass stands for one pass of the model over an input, which makes no tokens.
func (s *Simulator) forwardPass(r *http.Request, model string) error {
	done, err := s.admit(r, model)
	if err != nil {
		return err
	}
	defer done()
	return s.pause(r.Context(), s.settings.FirstTokenDelay)
}

func (s *Simulator) list(req *request, field string, items []object, read string) object {
	tokens := countTokens(read)
	s.promptTokens.Add(int64(tokens))
	return object{
		"object": "list", "model": cmp.Or(req.Model, s.settings.Model), field: items,
		"usage": object{"prompt_tokens": tokens, "total_tokens": tokens},
	}
}

// embed gives equal inputs equal vectors, which mean nothing.
func (s *Simulator) embed(w http.ResponseWriter, r *http.Request) error {
	req, err := readRequest(r)
	if err != nil {
		return err
	}
	if len(req.Input) == 0 {
		return refuse(http.StatusBadRequest, "the request has no input")
	}
	if err := s.forwardPass(r, req.Model); err != nil {
		return err
	}
	data := make([]object, len(req.Input))
	for i, input := range req.Input {
		var vector [8]float32
		sum := sha256.Sum256([]byte(input))
		for j := range vector {
			vector[j] = float32(sum[j])/128 - 1
		}
		data[i] = object{"object": "embedding", "index": i, "embedding": vector}
		if req.EncodingFormat == "base64" {
			if data[i]["embedding"], err = binary.Append(nil, binary.LittleEndian, vector); err != nil {
				return err
			}
		}
	}
	return reply(w, s.list(req, "data", data, req.prompt()))
}

// rerank scores a document by the share of the query's words that it has.
func (s *Simulator) rerank(w http.ResponseWriter, r *http.Request) error {
	req, err := readRequest(r)
	if err != nil {
		return err
	}
	terms := strings.Fields(req.Query)
	if len(terms) == 0 || len(req.Documents) == 0 {
		return refuse(http.StatusBadRequest, "the request needs a query and documents")
	}
	if err := s.forwardPass(r, req.Model); err != nil {
		return err
	}
	scores, order := make([]float64, len(req.Documents)), make([]int, len(req.Documents))
	for i, document := range req.Documents {
		order[i] = i
		for _, term := range terms {
			if strings.Contains(document, term) {
				scores[i] += 1 / float64(len(terms))
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	results := make([]object, len(order))
	for rank, i := range order {
		results[rank] = object{"index": i, "relevance_score": scores[i]}
	}
	return reply(w, s.list(req, "results", results, req.Query+strings.Join(req.Documents, "")))
}

// transcribe answers with the size and hash of the file, so that a caller can tell that it came whole.
func (s *Simulator) transcribe(w http.ResponseWriter, r *http.Request) error {
	file, _, err := r.FormFile("file")
	if err != nil {
		return refuse(http.StatusBadRequest, "the request needs a multipart form with a file: %v", err)
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return err
	}
	if err := s.forwardPass(r, r.FormValue("model")); err != nil {
		return err
	}
	return reply(w, object{"text": fmt.Sprintf("The simulator got %d bytes with SHA-256 %x.", size, hash.Sum(nil))})
}
