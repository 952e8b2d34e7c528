package rawjson_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"

	"infergate/internal/rawjson"
)

func TestOnlyTheAnswersOwnFieldIsReplacedWhereverItIsSplit(t *testing.T) {
	for in, want := range map[string]string{
		`{"a":"\\","model" : "x\"y","b":1}`:                                                      `{"a":"\\","model" : "new","b":1}`,
		`{"message":{"model":"x","in":{"model":"x"}},"model":null}`:                              `{"message":{"model":"new","in":{"model":"x"}},"model":null}`,
		`{"c":[{"model":"x"}],"d":{"model":"x"},"e":"model","f":"\"model\":\"x\"","models":"x"}`: "",
		"event: \"\ndata: {\"cut\":\"\n\ndata: {\"model\":\"x\"}\n\ndata: [DONE]\n\n":            "event: \"\ndata: {\"cut\":\"\n\ndata: {\"model\":\"new\"}\n\ndata: [DONE]\n\n",
	} {
		for at := range len(in) {
			r := rawjson.Replacer{Name: "model", Within: "message", Value: rawjson.Quote("new"), Lines: true}
			assert.Equal(t, cmp.Or(want, in), string(r.Append(r.Append(nil, []byte(in[:at])), []byte(in[at:]))), at)
		}
	}
}
