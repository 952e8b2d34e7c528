// Package logs reads the output of replicas: from their platform, or from their rows once they have ended.
package logs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"time"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/platform"
	"infergate/internal/service"
	"infergate/internal/share"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

// Service reads logs.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

// Line is one line of a replica's output.
type Line struct {
	Time time.Time
	Text string
}

// Read returns the latest lines of a replica's output, or those that were kept if it has ended.
func (s *Service) Read(ctx context.Context, replica *ent.Replica, options platform.LogOptions) (string, error) {
	output, err := s.open(ctx, replica, options)
	if err != nil {
		return "", err
	}
	defer output.Close()
	limit := s.deps.Config.Limits.LogBytes
	text, err := io.ReadAll(io.TeeReader(io.LimitReader(output, int64(limit)+1), share.BudgetOf(ctx)))
	switch {
	case fault.CodeOf(err) == fault.LimitExceeded:
		return "", err
	case err != nil:
		return "", readFailure(ctx, replica, err)
	case len(text) > int(limit):
		return "", fault.At(fault.LimitExceeded, "tail", "is %d lines, which pass the limit of %s of logs (limits.log-bytes); ask for fewer", options.Tail, limit)
	}
	return store.Text(string(text)), nil
}

// Follow returns a replica's latest lines and then its new ones, until its program ends or ctx does.
// The caller has to range over them.
func (s *Service) Follow(ctx context.Context, replica *ent.Replica, tail int) (iter.Seq2[Line, error], error) {
	output, err := s.open(ctx, replica, platform.LogOptions{Tail: tail, Timestamps: true, Follow: true})
	if err != nil {
		return nil, err
	}
	return func(yield func(Line, error) bool) {
		defer output.Close()
		lines := bufio.NewScanner(output)
		lines.Buffer(nil, min(2*longestLine, int(s.deps.Config.Limits.LogBytes)))
		lines.Split(scanBoundedLines)
		for lines.Scan() {
			if !yield(parseLine(lines.Text()), nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(Line{}, readFailure(ctx, replica, err))
		}
	}, nil
}

// longestLine bounds the memory of a stream. A longer line is sent in pieces.
const longestLine = 256 << 10

func scanBoundedLines(data []byte, atEOF bool) (int, []byte, error) {
	advance, line, err := bufio.ScanLines(data, atEOF)
	if advance == 0 && len(data) >= longestLine {
		return len(data), data, nil
	}
	return advance, line, err
}

// readFailure logs why a log could not be read to its end, which may name addresses that callers are not to see.
func readFailure(ctx context.Context, replica *ent.Replica, err error) error {
	if ctx.Err() == nil {
		slog.WarnContext(ctx, "a replica's log broke off", "replica", replica.Name, "error", err)
	}
	return fault.New(fault.Unavailable, "the logs broke off; try again")
}

func parseLine(line string) Line {
	stamp, text, _ := strings.Cut(line, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		at, text = time.Now(), line
	}
	return Line{Time: at, Text: store.Text(text)}
}

func (s *Service) open(ctx context.Context, replica *ent.Replica, options platform.LogOptions) (io.ReadCloser, error) {
	r, err := service.Read(ctx, s.deps, service.MemberRight("read logs"))
	if err := cmp.Or(err, r.Caller.RequireValues("read logs")); err != nil {
		return nil, err
	}
	var p fault.Problems
	if most := r.Config.Limits.LogLines; options.Tail > most {
		p.Merge("tail", fault.New(fault.LimitExceeded, "is %d, above the limit of %d lines (limits.log-lines)", options.Tail, most))
	} else if options.Tail < 0 {
		p.Add("tail", "is %d, but must be at least 0", options.Tail)
	}
	if options.Worker < 0 {
		p.Add("workerIndex", "is %d, but must be at least 0", options.Worker)
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	if replica.TerminatedAt != nil {
		return storedLines(replica, options)
	}
	row, err := query.Deployments.Find(ctx, r.View, replica.DeploymentID.String())
	if err != nil {
		return nil, err
	}
	place, ok := r.Platforms[*row.ResourceGroup]
	if !ok {
		return nil, fault.New(fault.Unavailable, "the resource group %q is no longer in the server's configuration; put it back", *row.ResourceGroup)
	}
	output, err := place.Logs(ctx, r.Store.Owner(row), replica.ID, options)
	switch {
	case fault.CodeOf(err) == fault.NotFound:
		// It has ended, and the row may have its lines by now.
		if replica, err = query.Replicas.Find(ctx, r.View, replica.ID.String()); err != nil {
			return nil, err
		}
		return storedLines(replica, options)
	case errors.Is(err, platform.ErrUnknown):
		return nil, fault.New(fault.Unavailable, "the resource group %q cannot be reached; try again shortly", *row.ResourceGroup)
	}
	return output, err
}

func storedLines(replica *ent.Replica, options platform.LogOptions) (io.ReadCloser, error) {
	switch {
	case options.Previous:
		return nil, fault.At(fault.BadInput, "previous", "cannot be read, as the replica has ended and only its last lines were kept; omit it")
	case options.Worker > 0:
		return nil, fault.At(fault.BadInput, "workerIndex", "cannot be read, as the replica has ended and only its leader's last lines were kept; omit it")
	}
	lines := slices.Collect(strings.Lines(replica.LastLines))
	lines = lines[max(0, len(lines)-options.Tail):]
	for i, line := range lines {
		if !options.Timestamps {
			lines[i] = parseLine(line).Text
		}
	}
	return io.NopCloser(strings.NewReader(strings.Join(lines, ""))), nil
}
