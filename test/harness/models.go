package harness

import "fmt"

// ApplyModel makes a virtual model of the default project exactly these targets, each a ModelTargetInput.
func (c *Client) ApplyModel(name string, targets ...Object) {
	c.t.Helper()
	c.Must(`mutation($input: VirtualModelInput!) { applyVirtualModel(input: $input) { changed } }`, Object{"input": Object{"name": name, "targets": targets}})
}

// AddProvider adds one to the default project, with its key in a secret of the same name.
func (c *Client) AddProvider(name, baseURL, key string) {
	c.t.Helper()
	c.Must(`mutation($name: String!, $url: String!, $key: String!) {
		setProjectSecret(input: {name: $name, value: $key}) { secret { id } }
		applyProvider(input: {name: $name, baseUrl: $url, apiKeySecret: $name}) { changed }
	}`, Object{"name": name, "url": baseURL, "key": key})
}

// AwaitTarget waits for n more good answers from one target of a virtual model.
func (l *Load) AwaitTarget(target string, n int) {
	l.t.Helper()
	answered := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.tally.Targets[target]
	}
	before := answered()
	Eventually(l.t, func() error {
		if now := answered(); now < before+n {
			return fmt.Errorf("%s has given %d of %d answers", target, now-before, n)
		}
		return nil
	})
}
