package metrics

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/rollout"
)

const (
	maxPage = 16 << 20
	// scrapers is how many replicas are asked at once.
	scrapers = 16
)

// scrapeAll reslots the readings of the replicas that answer, and why the first of the others did not.
func scrapeAll(ctx context.Context, t Target, name string) (map[uuid.UUID]reading, error) {
	found, errs := make([]reading, len(t.Replicas)), make([]error, len(t.Replicas))
	var all sync.WaitGroup
	slots := make(chan struct{}, scrapers)
	for i, replica := range t.Replicas {
		slots <- struct{}{}
		all.Go(func() {
			defer func() {
				<-slots
				// The caller cannot recover from a panic in this goroutine, and the page is the engine's to write.
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("%w: %v", ErrOwnFault, cause)
				}
			}()
			found[i], errs[i] = scrapePods(ctx, t.Transport, replica, t.Engines[replica.Revision], name)
		})
	}
	all.Wait()
	readings := map[uuid.UUID]reading{}
	for i, replica := range t.Replicas {
		if errs[i] == nil {
			readings[replica.ID] = found[i]
		}
	}
	return readings, cmp.Or(errs...)
}

// scrapePods adds up the readings of a replica's pods that serve, as each reports only its own requests.
func scrapePods(ctx context.Context, transport http.RoundTripper, r rollout.Replica, page engine.Metrics, name string) (total reading, err error) {
	addresses := append([]string{r.Address}, r.Notes.WorkerAddresses()...)
	for _, r.Address = range addresses {
		pod, err := scrape(ctx, transport, r, page, name)
		if err != nil {
			return reading{}, err
		}
		pod.value += total.value
		total = pod
	}
	if name == engine.MetricKVCache {
		total.value /= float64(len(addresses))
	}
	return total, nil
}

func scrape(ctx context.Context, transport http.RoundTripper, r rollout.Replica, page engine.Metrics, name string) (reading, error) {
	if page.Path == "" {
		return reading{}, errors.New("the engine reports no metrics")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.Address+page.Path, nil)
	if err != nil {
		return reading{}, err
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return reading{}, fmt.Errorf("the replica %s does not answer at %s", r.Name, page.Path)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reading{}, fmt.Errorf("the replica %s answers %s with %d", r.Name, page.Path, response.StatusCode)
	}
	candidates := page.Series[name]
	if candidates == nil {
		candidates = []string{name}
	}
	families, err := parse(io.LimitReader(response.Body, maxPage), slices.Concat(candidates, page.Extra[name]))
	if err != nil {
		return reading{}, fmt.Errorf("the replica %s has something other than Prometheus's text format at %s", r.Name, page.Path)
	}
	for _, candidate := range candidates {
		family := families[candidate]
		if family == nil {
			continue
		}
		for _, extra := range page.Extra[name] {
			family.Metric = append(family.Metric, families[extra].GetMetric()...)
		}
		return sum(withoutBreakdown(family, page.Breakdown), name == engine.MetricKVCache)
	}
	return reading{}, fmt.Errorf("the engine reports no series %s at %s; a histogram is read by its _sum or _count", fault.List("or", candidates), page.Path)
}

// parse reads only the lines of the wanted series. A page has thousands, and one odd line among the
// others should not cost the reading.
func parse(page io.Reader, wanted []string) (map[string]*dto.MetricFamily, error) {
	var kept bytes.Buffer
	lines := bufio.NewScanner(page)
	lines.Buffer(nil, maxPage)
	for lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		name := strings.TrimPrefix(line, "# TYPE ")
		if end := strings.IndexAny(name, "{ \t"); end > 0 && slices.Contains(wanted, name[:end]) {
			kept.WriteString(line + "\n")
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(&kept)
}

// withoutBreakdown drops the series that only divide a total by a label, unless there are no others.
func withoutBreakdown(family *dto.MetricFamily, breakdown string) *dto.MetricFamily {
	whole := slices.DeleteFunc(slices.Clone(family.Metric), func(m *dto.Metric) bool {
		return slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == breakdown && l.GetValue() != "" })
	})
	if len(whole) > 0 {
		family.Metric = whole
	}
	return family
}

// sum adds up a family's series, as an engine has one for each of its ranks. Fractions are averaged instead.
func sum(family *dto.MetricFamily, fraction bool) (reading, error) {
	name := family.GetName()
	r := reading{at: time.Now(), cumulative: family.GetType() == dto.MetricType_COUNTER}
	switch family.GetType() {
	case dto.MetricType_UNTYPED:
		r.cumulative = strings.HasSuffix(name, "_total") || strings.HasSuffix(name, "_sum") || strings.HasSuffix(name, "_count")
	case dto.MetricType_COUNTER, dto.MetricType_GAUGE:
	default:
		return reading{}, fmt.Errorf("%s is not one number; use its _sum or _count, or a PROMETHEUS rule", name)
	}
	for _, m := range family.GetMetric() {
		r.value += m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetUntyped().GetValue()
	}
	if fraction {
		r.value /= float64(len(family.GetMetric()))
	}
	if !finite(r.value) {
		return reading{}, fmt.Errorf("%s is %v", name, r.value)
	}
	return r, nil
}
