package local

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"infergate/internal/platform"
)

const (
	// maxLine is the length at which a line is broken.
	maxLine = 64 << 10
	// stampLayout is RFC 3339 at a fixed width, as the kubelet writes it.
	stampLayout = "2006-01-02T15:04:05.000000000Z07:00"
)

func (r run) segment(n int) string {
	return filepath.Join(string(r), strconv.Itoa(n)+".log")
}

// segments lists the numbers of the log's segments in order.
func (r run) segments() []int {
	files, _ := os.ReadDir(string(r))
	var numbers []int
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".log"); ok {
			if n, err := strconv.Atoi(name); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

// writeLog copies output into a run's log until it ends, each line behind its time. Lines that cannot be
// written are dropped, so that a full disk does not stop the program.
func writeLog(r run, output io.Reader, segmentSize int64) {
	var (
		file    *os.File
		segment = -1
		size    = segmentSize
		record  []byte
	)
	defer func() { _ = file.Close() }()
	for lines := bufio.NewReaderSize(output, maxLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if size >= segmentSize {
			next, err := os.OpenFile(r.segment(segment+1), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
			if err != nil {
				continue
			}
			_ = file.Close()
			_ = os.Remove(r.segment(segment - 1))
			file, segment, size = next, segment+1, 0
		}
		record = time.Now().UTC().AppendFormat(record[:0], stampLayout)
		record = append(append(append(record, ' '), line...), '\n')
		n, _ := file.Write(record)
		size += int64(n)
	}
}

// readLog reads a run's log. One that has not begun is empty.
func readLog(ctx context.Context, r run, options platform.LogOptions) io.ReadCloser {
	ctx, cancel := context.WithCancel(ctx)
	out, in := io.Pipe()
	// The start is fixed now, so that a follower gets every line written after this call.
	c := seekTail(r, options.Tail)
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() { in.CloseWithError(c.copyTo(ctx, in, options)) }()
	return logReader{out, cancel}
}

type logReader struct {
	io.Reader
	cancel context.CancelFunc
}

func (l logReader) Close() error {
	l.cancel()
	return nil
}

// cursor is a place in a run's log, at the start of a line.
type cursor struct {
	run     run
	segment int
	offset  int64
}

// seekTail returns the place from which a log has at most that many lines.
func seekTail(r run, lines int) cursor {
	c := cursor{run: r}
	for _, c.segment = range slices.Backward(r.segments()) {
		c.offset, lines = tailOffset(r.segment(c.segment), lines)
		if lines <= 0 {
			break
		}
	}
	return c
}

// tailOffset returns where a file's last lines begin, and how many it is short of them.
func tailOffset(path string, lines int) (offset int64, short int) {
	f, err := os.Open(path)
	if err != nil {
		return 0, lines
	}
	defer f.Close()
	end, _ := f.Seek(0, io.SeekEnd)
	block := make([]byte, 32<<10)
	for end > 0 {
		start := max(0, end-int64(len(block)))
		n, _ := f.ReadAt(block[:end-start], start)
		for i := bytes.LastIndexByte(block[:n], '\n'); i >= 0; i = bytes.LastIndexByte(block[:i], '\n') {
			if lines <= 0 {
				return start + int64(i) + 1, 0
			}
			lines--
		}
		end = start
	}
	return 0, lines
}

func (c cursor) copyTo(ctx context.Context, w io.Writer, options platform.LogOptions) error {
	for {
		// Both are looked at before the segment is read, so that nothing written in between is missed.
		more := options.Follow && c.run.supervised()
		segments := c.run.segments()
		next := slices.IndexFunc(segments, func(n int) bool { return n > c.segment })
		if err := c.copySegment(w, options.Timestamps); err != nil {
			return err
		}
		if next >= 0 {
			c.segment, c.offset = segments[next], 0
			continue
		}
		if !more {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// copySegment copies the whole lines between the cursor and the end of its segment.
func (c *cursor) copySegment(w io.Writer, timestamps bool) error {
	f, err := os.Open(c.run.segment(c.segment))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Seek(c.offset, io.SeekStart); err != nil {
		return err
	}
	lines, out := bufio.NewReader(f), bufio.NewWriter(w)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
		c.offset += int64(len(line))
		if !timestamps {
			line = line[bytes.IndexByte(line, ' ')+1:]
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
}
