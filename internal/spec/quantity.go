package spec

// Quantity is an amount as the caller wrote it: a number, perhaps with a unit. What it means depends on
// the resource, since "512m" is 512 MiB of memory and about half a core.
type Quantity string
