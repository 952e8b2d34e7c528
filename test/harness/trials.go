package harness

import (
	"fmt"
	"net/http"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// TrialOnFile uploads requests, and returns the fields of a policy that tries each revision on them.
func (c *Client) TrialOnFile(content []byte, fields ...Object) Object {
	c.t.Helper()
	file := c.Upload(content)
	require.Equal(c.t, http.StatusOK, file.Status, file.Body)
	return Object{"strategy": "ROLLING", "trial": Merge(Object{"source": "FILE", "fileId": file.Get("id").Str}, Merge(fields...))}
}

// AwaitVerdict waits until the trial of the latest rollout has ended, and returns the rollout.
func (c *Client) AwaitVerdict(id string) (rollout gjson.Result) {
	c.t.Helper()
	const figures = "{ requests errorRate ttftP95Seconds tokenTimeP95Seconds }"
	Eventually(c.t, func() error {
		rollout = c.Deployment(id, `rollout { phase step message trial { verdict message requests agreement
			current `+figures+` candidate `+figures+` disagreements { request current candidate reason } } }`).Get("rollout")
		if rollout.Get("trial.verdict").Str == "RUNNING" {
			return fmt.Errorf("the rollout is %s", rollout.Raw)
		}
		return nil
	})
	return rollout
}

// AwaitCompared waits until the running trial has compared so many requests.
func (c *Client) AwaitCompared(id string, requests int64) {
	c.t.Helper()
	c.Await(`query($id: ID!) { deployment(id: $id) { rollout { trial { requests } } } }`, Object{"id": id},
		func(data gjson.Result) bool { return data.Get("deployment.rollout.trial.requests").Int() >= requests })
}
