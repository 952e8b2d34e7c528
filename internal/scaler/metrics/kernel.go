package metrics

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/autoscale"
)

// measure returns what the replicas use of their machines, in percent.
func measure(ctx context.Context, t Target, name string) (map[uuid.UUID]reading, error) {
	if name == autoscale.GPU && !t.Local {
		value, err := query(ctx, t.PrometheusURL, dcgmQuery(t))
		if err != nil {
			return nil, fmt.Errorf("%s comes from dcgm-exporter's %s, but %w", name, dcgmSeries, err)
		}
		return map[uuid.UUID]reading{uuid.Nil: {value: value}}, nil
	}
	if t.Usage == nil {
		return nil, errors.New("the resource group does not measure its replicas")
	}
	usages, err := t.Usage.Usage(ctx, t.Owner)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	var gpus map[string]float64
	if name == autoscale.GPU {
		if gpus, err = nvidiaSMI(ctx); err != nil {
			return nil, err
		}
	}

	readings := map[uuid.UUID]reading{}
	for _, replica := range t.Replicas {
		usage, measured := usages[replica.ID]
		r := reading{at: now}
		switch name {
		case autoscale.CPU:
			r.value, r.cumulative = 100*usage.CPU, usage.Cumulative
		case autoscale.Memory:
			r.value = 100 * usage.Memory
		default:
			measured = measured && len(usage.GPUs) > 0
			for _, id := range usage.GPUs {
				percent, known := gpus[id]
				r.value, measured = r.value+percent/float64(len(usage.GPUs)), measured && known
			}
		}
		if measured && finite(r.value) {
			readings[replica.ID] = r
		}
	}
	if len(readings) == 0 {
		return nil, fmt.Errorf("no replica has been measured for %s; one that has just started takes a while, and each needs the slot", name)
	}
	return readings, nil
}

// nvidiaSMI returns the utilization of this machine's GPUs, by index and by UUID.
func nvidiaSMI(ctx context.Context) (map[string]float64, error) {
	output, err := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=index,uuid,utilization.gpu", "--format=csv,noheader,nounits").Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("nvidia-smi is not on the server's PATH; it comes with NVIDIA's driver")
	} else if err != nil {
		return nil, fmt.Errorf("nvidia-smi failed: %w", err)
	}
	gpus := map[string]float64{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(strings.ReplaceAll(strings.TrimSpace(line), " ", ""), ",")
		// A device that cannot tell, as with MIG, has [N/A].
		if percent, err := strconv.ParseFloat(fields[len(fields)-1], 64); err == nil && len(fields) == 3 {
			gpus[fields[0]], gpus[fields[1]] = percent, percent
		}
	}
	return gpus, nil
}

const dcgmSeries = "DCGM_FI_DEV_GPU_UTIL"

// dcgmQuery selects the replicas' pods, and a multi-node replica's workers. Prometheus renames the
// exporter's labels to exported_* unless it is told to honour them.
func dcgmQuery(t Target) string {
	names := make([]string, len(t.Replicas))
	for i, r := range t.Replicas {
		names[i] = regexp.QuoteMeta(r.Name)
	}
	pods := "(" + strings.Join(names, "|") + ")(-[0-9]+)?"
	return fmt.Sprintf("avg(%[1]s{namespace=%[2]q,pod=~%[3]q} or %[1]s{exported_namespace=%[2]q,exported_pod=~%[3]q})", dcgmSeries, t.Owner.Namespace, pods)
}
