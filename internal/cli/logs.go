package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"infergate/internal/fault"
)

// logReader prints the output of a deployment's replicas.
type logReader struct {
	*session
	deployment                    string
	replica                       string
	tail, worker                  int
	follows, timestamps, previous bool

	printing sync.Mutex
}

func logsCommand() *cobra.Command {
	var r logReader
	cmd := command("logs NAME", "Print the output of a deployment's replicas", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) (err error) {
		if r.follows && (r.previous || r.worker != 0) {
			return errors.New("--follow cannot be combined with --previous or --worker")
		}
		r.session = s
		if r.deployment, err = s.deploymentID(ctx, args[0]); err != nil {
			return err
		}
		if r.follows {
			return r.followAll(ctx)
		}
		return r.printAll(ctx)
	}, withNameCompletion)
	flags := cmd.Flags()
	flags.BoolVarP(&r.follows, "follow", "f", false, "go on with new lines, also of replicas that start later")
	flags.StringVar(&r.replica, "replica", "", "only the replica with this `name` or ID")
	flags.IntVar(&r.tail, "tail", 100, "`number` of earlier lines of each replica")
	flags.BoolVar(&r.timestamps, "timestamps", false, "begin each line with its time")
	flags.BoolVar(&r.previous, "previous", false, "the run before the last restart")
	flags.IntVar(&r.worker, "worker", 0, "`index` of the pod in a multi-node replica")
	return cmd
}

// replicas returns the replica that --replica names, or else the live replicas, or else the replica that ended last.
func (r *logReader) replicas(ctx context.Context) ([]gjson.Result, error) {
	all, err := r.list(ctx, `query($id: ID!, $after: String) {
		replicas(filter: {deploymentId: $id}, includeTerminated: true, first: 500, after: $after) { nodes { id name status }`+pageInfo+`}
	}`, object{"id": r.deployment})
	if err != nil {
		return nil, err
	}
	if r.replica != "" {
		i := slices.IndexFunc(all, func(replica gjson.Result) bool {
			return replica.Get("name").Str == r.replica || replica.Get("id").Str == r.replica
		})
		if i < 0 {
			return nil, fmt.Errorf("the deployment has no replica %q; `infergate describe` lists them", r.replica)
		}
		return all[i : i+1], nil
	}
	if live := slices.DeleteFunc(slices.Clone(all), ended); len(live) > 0 {
		return live, nil
	}
	return all[:min(1, len(all))], nil
}

func ended(replica gjson.Result) bool {
	return replica.Get("status").Str == "TERMINATED"
}

func (r *logReader) printAll(ctx context.Context) error {
	replicas, err := r.replicas(ctx)
	if err == nil && len(replicas) == 0 {
		r.say("The deployment has had no replica.")
	}
	for _, replica := range replicas {
		logs, failed := r.call(ctx, `query($id: ID!, $tail: Int!, $previous: Boolean!, $worker: Int!) {
			replica(id: $id) { logs(tail: $tail, timestamps: true, previous: $previous, workerIndex: $worker) }
		}`, object{"id": replica.Get("id").Str, "tail": r.tail, "previous": r.previous, "worker": r.worker})
		err = errors.Join(err, failed)
		for line := range strings.Lines(logs.Get("logs").Str) {
			line = strings.TrimSuffix(line, "\n")
			stamp, text, _ := strings.Cut(line, " ")
			if _, err := time.Parse(time.RFC3339, stamp); err != nil {
				stamp, text = "", line
			}
			r.printLine(replica, stamp, text, len(replicas) > 1)
		}
	}
	return err
}

func (r *logReader) printLine(replica gjson.Result, stamp, text string, withName bool) {
	r.printing.Lock()
	defer r.printing.Unlock()
	if r.wantsJSON() {
		_ = json.NewEncoder(r.out).Encode(object{"replica": replica.Get("name").Str, "time": optional(stamp), "text": text})
		return
	}
	if r.timestamps && stamp != "" {
		text = stamp + " " + text
	}
	if withName {
		text = "[" + replica.Get("name").Str + "] " + text
	}
	fmt.Fprintln(r.out, text)
}

// followAll follows each replica from when it appears, until it is interrupted.
func (r *logReader) followAll(ctx context.Context) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	for followed := map[string]bool{}; ; {
		replicas, err := r.replicas(ctx)
		if err != nil && (len(followed) == 0 || !isTransient(err)) {
			fail(err)
		}
		for _, replica := range replicas {
			if id := replica.Get("id").Str; !followed[id] {
				followed[id] = true
				followers.Go(func() {
					if err := r.followOne(ctx, replica); err != nil || r.replica != "" {
						fail(err)
					}
				})
			}
		}
		if err := sleep(ctx, time.Second); errors.Is(err, context.Canceled) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// followOne subscribes again whenever the program or the server restarts, and skips the lines that it has shown.
func (r *logReader) followOne(ctx context.Context, replica gjson.Result) error {
	const overlap = 1000
	var latest time.Time
	variables := object{"id": replica.Get("id").Str, "tail": r.tail}
	for {
		shown := latest
		err := r.subscribe(ctx, `subscription($id: ID!, $tail: Int!) { replicaLogs(replicaId: $id, tail: $tail) { time text } }`, variables,
			func(line gjson.Result) {
				if at := line.Get("time"); at.Time().After(shown) || shown.IsZero() {
					latest, variables["tail"] = at.Time(), overlap
					r.printLine(replica, at.Str, line.Get("text").Str, r.replica == "")
				}
			})
		if err != nil && !isTransient(err) && fault.CodeOf(err) != fault.NotFound {
			return err
		}
		now, err := r.call(ctx, `query($id: ID!) { replica(id: $id) { status } }`, object{"id": variables["id"]})
		if err == nil && (!now.IsObject() || ended(now)) {
			return nil
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}
