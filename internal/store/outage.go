package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/lib/pq"
	"github.com/mattn/go-sqlite3"

	"infergate/internal/fault"
)

var (
	errUnreachable = fault.New(fault.Unavailable, "the database cannot be reached; try again shortly")
	errTooSlow     = fault.New(fault.Unavailable, "the database took too long to answer (limits.query-seconds); ask for less, or try again shortly")
	errDiskFull    = fault.New(fault.Unavailable, "the database's disk is full, so nothing can be stored; free some space on it, and try again")
)

// MarkOutage gives an error that means an outage the code UNAVAILABLE, so that callers know to try again.
func MarkOutage(err error) error {
	if outage := outageOf(err); outage != nil {
		return fmt.Errorf("%w: %w", outage, err)
	}
	return err
}

func outageOf(err error) *fault.Error {
	if err == nil || fault.CodeOf(err) != fault.Internal {
		return nil
	}
	if e, ok := errors.AsType[*pq.Error](err); ok {
		return postgresOutage(e)
	}
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		return sqliteOutage(e)
	}
	_, network := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errTooSlow
	case network, errors.Is(err, driver.ErrBadConn), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errUnreachable
	}
	return nil
}

func postgresOutage(e *pq.Error) *fault.Error {
	switch class := e.Code.Class(); {
	case e.Code == "53100":
		return errDiskFull
	case e.Code == "57014":
		return errTooSlow
	// A lost connection, too few resources, a shutdown, a transaction left idle, a standby.
	case class == "08", class == "53", class == "57", e.Code == "25P03", e.Code == "25006":
		return errUnreachable
	}
	return nil
}

func sqliteOutage(e sqlite3.Error) *fault.Error {
	switch {
	case e.Code == sqlite3.ErrFull, e.SystemErrno == syscall.ENOSPC, e.ExtendedCode == sqlite3.ErrIoErr.Extend(19): // SQLITE_IOERR_SHMSIZE
		return errDiskFull
	case e.Code == sqlite3.ErrInterrupt:
		return errTooSlow
	case e.Code == sqlite3.ErrBusy:
		return errUnreachable
	}
	return nil
}
