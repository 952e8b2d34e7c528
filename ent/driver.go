package ent

import "entgo.io/ent/dialect"

// Driver returns what the client sends its statements through.
func (c *Client) Driver() dialect.Driver { return c.driver }
