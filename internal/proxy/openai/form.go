package openai

import (
	"bufio"
	"bytes"
	"mime"
	"net/textproto"
	"slices"
)

// maxPartHeader bounds the headers of one part of a form.
const maxPartHeader = 8 << 10

// Form is a multipart form, and where its model is.
type Form struct {
	data       []byte
	start, end int
}

// ParseForm finds the last field called model in a multipart form.
func ParseForm(data []byte, boundary string) Form {
	form := Form{data: data}
	delimiter := []byte("\r\n--" + boundary)
	_, rest, _ := bytes.Cut(data, delimiter[len("\r\n"):])
	for range maxFields {
		part, after, ok := bytes.Cut(rest, delimiter)
		if !ok || bytes.HasPrefix(part, []byte("--")) {
			break
		}
		if header, value, ok := bytes.Cut(part, []byte("\r\n\r\n")); ok && len(header) < maxPartHeader && partName(header) == "model" {
			form.end = len(data) - len(rest) + len(part)
			form.start = form.end - len(value)
		}
		rest = after
	}
	return form
}

func partName(header []byte) string {
	lines := textproto.NewReader(bufio.NewReader(bytes.NewReader(header)))
	_, _ = lines.ReadLine() // the rest of the boundary's line
	fields, _ := lines.ReadMIMEHeader()
	_, params, _ := mime.ParseMediaType(fields.Get("Content-Disposition"))
	return params["name"]
}

// Model returns the form's model, or "".
func (f Form) Model() string { return string(f.data[f.start:f.end]) }

// WithModel returns the form's bytes with another model, if it has one.
func (f Form) WithModel(model string) []byte {
	if f.end == 0 || f.Model() == model {
		return f.data
	}
	return slices.Concat(f.data[:f.start], []byte(model), f.data[f.end:])
}
