package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"infergate/internal/access"
	"infergate/internal/config"
)

const encryptionKeyFile, previousKeyFile = "encryption.key", "previous-encryption.key"

// dataDir is a data directory that this process has to itself.
type dataDir struct {
	path string
	lock *os.File
}

// openDataDir makes the directory if need be, and locks it. The kernel frees the lock however the process ends.
func openDataDir(path string) (*dataDir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("make the data directory: %w; choose another with --data-dir", err)
	}
	lock, err := os.OpenFile(filepath.Join(path, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the data directory: %w; choose another with --data-dir", err)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another server is using the data directory %s; stop it, or choose another with --data-dir", path)
		}
		return nil, fmt.Errorf("lock the data directory: %w", err)
	}
	return &dataDir{path, lock}, nil
}

func (d *dataDir) Close() error {
	return d.lock.Close()
}

// loadKeys fills in the keys that no variable gave, from their files. A first start makes those.
func (d *dataDir) loadKeys(c *config.Config) (err error) {
	if c.AdminKey == "" {
		if c.AdminKey, err = d.key(config.AdminKeyFile, access.NewKey()); err != nil {
			return err
		}
	}
	if _, missing := os.Stat(filepath.Join(d.path, previousKeyFile)); c.PreviousEncryptionKey == "" && missing == nil {
		if c.PreviousEncryptionKey, err = d.key(previousKeyFile, ""); err != nil {
			return err
		}
	}
	if c.EncryptionKey == "" {
		c.EncryptionKey, err = d.key(encryptionKeyFile, rand.Text()+rand.Text())
	}
	return err
}

func (d *dataDir) key(name, fresh string) (string, error) {
	path := filepath.Join(d.path, name)
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return fresh, d.write(name, fresh)
	} else if err != nil {
		return "", fmt.Errorf("read a key: %w", err)
	}
	key := strings.TrimSpace(string(data))
	if n := utf8.RuneCountInString(key); n < config.MinKeyLength {
		return "", fmt.Errorf("the key in %s has %d characters, but needs %d or more", path, n, config.MinKeyLength)
	}
	return key, nil
}

// write replaces a file by one line that only its owner can read. It is whole even after a power cut,
// since secrets are lost with the encryption key.
func (d *dataDir) write(name, line string) error {
	file, err := os.CreateTemp(d.path, "."+name)
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(line + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(d.path, name))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	if dir, err := os.Open(d.path); err == nil {
		_ = dir.Sync() // not every file system can
		dir.Close()
	}
	return nil
}
