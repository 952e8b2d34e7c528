package metrics

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// query returns the one number that a PromQL query gives now.
func query(ctx context.Context, address, promQL string) (float64, error) {
	if address == "" {
		return 0, errors.New("the resource group has no prometheus-url")
	}
	// The errors of the client itself repeat the address, which may hold a password.
	client, err := api.NewClient(api.Config{Address: address})
	if err != nil {
		return 0, errors.New("the resource group's prometheus-url is not a URL")
	}
	result, _, _, err := v1.NewAPI(client).Query(ctx, promQL, time.Time{})
	if refusal, ok := errors.AsType[*v1.Error](err); ok {
		return 0, fmt.Errorf("the Prometheus server answers: %s", refusal.Msg)
	} else if err != nil {
		return 0, errors.New("the Prometheus server cannot be reached")
	}

	var value model.SampleValue
	switch result := result.(type) {
	case *model.Scalar:
		value = result.Value
	case model.Vector:
		if len(result) == 0 {
			return 0, errors.New("the query matches no series; if that means zero, end it with `or vector(0)`")
		}
		if len(result) > 1 {
			return 0, fmt.Errorf("the query gives %d series; make them one, as with sum() or avg()", len(result))
		}
		value = result[0].Value
	default:
		return 0, errors.New("the query gives a range or a string; make it one number, as with rate() or avg_over_time()")
	}
	if !finite(float64(value)) {
		return 0, fmt.Errorf("the query gives %v", value)
	}
	return float64(value), nil
}
