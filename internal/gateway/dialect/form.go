package dialect

import (
	"bytes"
	"io"
	"mime/multipart"
)

// maxParts bounds the search of a form for its model.
const maxParts = 1000

// formModel returns the last field called model of a multipart form, or "".
func formModel(data []byte, boundary string) (model string) {
	form := multipart.NewReader(bytes.NewReader(data), boundary)
	for range maxParts {
		part, err := form.NextRawPart()
		if err != nil {
			break
		}
		if part.FormName() == "model" {
			value, _ := io.ReadAll(io.LimitReader(part, maxModel))
			model = string(value)
		}
	}
	return model
}

// formWithModel returns the form with another model. A form that cannot be read is left for the engine to refuse.
func formWithModel(data []byte, boundary, model string) []byte {
	edited := bytes.NewBuffer(make([]byte, 0, len(data)+len(model)+bytes.MinRead))
	from, to := multipart.NewReader(bytes.NewReader(data), boundary), multipart.NewWriter(edited)
	for err := to.SetBoundary(boundary); err == nil; {
		var part *multipart.Part
		if part, err = from.NextRawPart(); err == nil {
			err = copyPart(to, part, model)
		} else if err == io.EOF && to.Close() == nil { //nolint:errorlint // A wrapped EOF means that the form is cut short.
			return edited.Bytes()
		}
	}
	return data
}

func copyPart(form *multipart.Writer, part *multipart.Part, model string) error {
	to, _ := form.CreatePart(part.Header) // it writes to memory
	if part.FormName() == "model" {
		_, err := io.WriteString(to, model)
		return err
	}
	_, err := io.Copy(to, part)
	return err
}
