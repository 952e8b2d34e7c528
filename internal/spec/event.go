package spec

// Event is something that was done to a deployment, and why.
type Event struct {
	// Reason is a stable word for programs, such as "Scaled".
	Reason  string
	Message string
	Warning bool
	// Actor is the caller's name. It is empty where Infergate acted by itself.
	Actor string
}
