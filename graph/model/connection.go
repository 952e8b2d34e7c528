package model

// Connection is a page of nodes. Its counts are functions, so that their statements run only if they are asked for.
type Connection[N any] struct {
	Nodes []*N
	// Cursor returns the cursor of the node with this index.
	Cursor func(i int) string
	Count  func() (int, error)
	// HasNext and HasPrevious say whether there are nodes after the page, and before it.
	HasNext, HasPrevious func() (bool, error)
}

// Edge is a node and its position.
type Edge[N any] struct {
	Node  *N
	index int
	page  *Connection[N]
}

// PageInfo is the ends of a page.
type PageInfo struct {
	StartCursor, EndCursor *string
	hasNext, hasPrevious   func() (bool, error)
}

func (c *Connection[N]) TotalCount() (int, error) { return c.Count() }

func (c *Connection[N]) Edges() []*Edge[N] {
	edges := make([]*Edge[N], len(c.Nodes))
	for i, node := range c.Nodes {
		edges[i] = &Edge[N]{Node: node, index: i, page: c}
	}
	return edges
}

func (c *Connection[N]) PageInfo() *PageInfo {
	info := &PageInfo{hasNext: c.HasNext, hasPrevious: c.HasPrevious}
	if n := len(c.Nodes); n > 0 {
		info.StartCursor, info.EndCursor = new(c.Cursor(0)), new(c.Cursor(n-1))
	}
	return info
}

func (e *Edge[N]) Cursor() string { return e.page.Cursor(e.index) }

func (p *PageInfo) HasNextPage() (bool, error)     { return p.hasNext() }
func (p *PageInfo) HasPreviousPage() (bool, error) { return p.hasPrevious() }

// gqlgen binds to a generic type only through a name.
type (
	DeploymentConnection   = Connection[Deployment]
	DeploymentEdge         = Edge[Deployment]
	RevisionConnection     = Connection[Revision]
	RevisionEdge           = Edge[Revision]
	ReplicaConnection      = Connection[Replica]
	ReplicaEdge            = Edge[Replica]
	RuleConnection         = Connection[Rule]
	RuleEdge               = Edge[Rule]
	AccessTokenConnection  = Connection[AccessToken]
	AccessTokenEdge        = Edge[AccessToken]
	PolicyConnection       = Connection[Policy]
	PolicyEdge             = Edge[Policy]
	EventConnection        = Connection[Event]
	EventEdge              = Edge[Event]
	PresetConnection       = Connection[Preset]
	PresetEdge             = Edge[Preset]
	ImageConnection        = Connection[Image]
	ImageEdge              = Edge[Image]
	FolderConnection       = Connection[Folder]
	FolderEdge             = Edge[Folder]
	ProjectConnection      = Connection[Project]
	ProjectEdge            = Edge[Project]
	SecretConnection       = Connection[Secret]
	SecretEdge             = Edge[Secret]
	KeyConnection          = Connection[Key]
	KeyEdge                = Edge[Key]
	VirtualModelConnection = Connection[VirtualModel]
	VirtualModelEdge       = Edge[VirtualModel]
	ProviderConnection     = Connection[Provider]
	ProviderEdge           = Edge[Provider]
	BatchConnection        = Connection[Batch]
	BatchEdge              = Edge[Batch]
	AuditEventConnection   = Connection[AuditEvent]
	AuditEventEdge         = Edge[AuditEvent]
	WebhookConnection      = Connection[Webhook]
	WebhookEdge            = Edge[Webhook]
	CaptureConnection      = Connection[Capture]
	CaptureEdge            = Edge[Capture]
)
