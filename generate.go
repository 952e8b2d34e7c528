// Package infergate holds the API's schema. The program is in cmd/infergate.
package infergate

//go:generate go tool gqlgen generate
