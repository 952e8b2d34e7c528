package spec

import (
	"crypto/hmac"
	"crypto/sha256"
)

// Login is a BasicAuth as it is stored. It is checked on every request, so its hash is a fast one.
type Login struct {
	Username string `json:"username"`
	Salt     []byte `json:"salt"`
	Hash     []byte `json:"hash"`
	// PasswordSecret names the secret from which the password was taken, if any.
	PasswordSecret *string `json:"passwordSecret,omitzero"`
}

// Login returns what is stored of b.
func (b BasicAuth) Login(salt []byte) Login {
	mac := hmac.New(sha256.New, salt)
	mac.Write([]byte(b.Username + ":" + b.Password))
	return Login{Username: b.Username, Salt: salt, Hash: mac.Sum(nil), PasswordSecret: b.PasswordSecret}
}

// Admits reports whether b is this login.
func (l Login) Admits(b BasicAuth) bool {
	return hmac.Equal(b.Login(l.Salt).Hash, l.Hash)
}
