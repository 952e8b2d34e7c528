package harness

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// Simulator returns a CreateRevisionInput for the simulator, with flags such as "--token-delay=50ms".
func Simulator(flags ...string) Object {
	runtime := Object{"runtimeVariantId": "simulator"}
	if len(flags) > 0 {
		runtime["extraArgs"] = flags
	}
	return Object{"modelRuntimeConfig": runtime}
}

// Create creates a deployment and returns its ID. The fields are those of CreateDeploymentInput, and
// the revision is the simulator's unless they give one.
func (c *Client) Create(name string, fields ...Object) string {
	c.t.Helper()
	input := Merge(Object{"metadata": Object{"name": name}, "initialRevision": Simulator()}, Merge(fields...))
	const create = `mutation($input: CreateDeploymentInput!) { createDeployment(input: $input) { deployment { id } } }`
	return c.Must(create, Object{"input": input}).Get("createDeployment.deployment.id").String()
}

// Deploy is Create, and waits until the deployment is READY.
func (c *Client) Deploy(name string, fields ...Object) string {
	c.t.Helper()
	id := c.Create(name, fields...)
	c.AwaitStatus(id, "READY")
	return id
}

// Deployment returns a selection of a deployment's fields, as in "status replicas { totalCount }".
func (c *Client) Deployment(id, selection string) gjson.Result {
	c.t.Helper()
	return c.Must(`query($id: ID!) { deployment(id: $id) { `+selection+` } }`, Object{"id": id}).Get("deployment")
}

// AwaitStatus waits until a deployment has one of the statuses. It returns the deployment, with its
// statusMessage and its replicas' id, status, healthStatus and statusMessage.
func (c *Client) AwaitStatus(id string, statuses ...string) (deployment gjson.Result) {
	c.t.Helper()
	Eventually(c.t, func() error {
		c.t.Helper()
		deployment = c.Deployment(id, `id status statusMessage replicas(first: 100) { nodes { id status healthStatus statusMessage } }`)
		if !slices.Contains(statuses, deployment.Get("status").String()) {
			return fmt.Errorf("want %v, but the deployment is %s", statuses, deployment.Raw)
		}
		return nil
	})
	return deployment
}

// NewKey returns a client with a new API key of a role. The project is empty for an ADMIN.
func (c *Client) NewKey(role, project string) *Client {
	c.t.Helper()
	input := Object{"userName": "test-" + role, "role": role}
	if project != "" {
		input["projectId"] = project
	}
	const create = `mutation($input: CreateApiKeyInput!) { createApiKey(input: $input) { key } }`
	return c.As(c.Must(create, Object{"input": input}).Get("createApiKey.key").String())
}
