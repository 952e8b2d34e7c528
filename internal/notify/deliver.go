package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"infergate/ent"
	"infergate/ent/delivery"
	"infergate/internal/store"
)

const (
	pollEvery   = time.Second
	sendTimeout = 15 * time.Second
	// keptDeliveries bounds those of one webhook. Past it the oldest go, whether or not they were delivered.
	keptDeliveries = 10_000
	keptFor        = 30 * 24 * time.Hour
)

// backoff has the wait after each failed attempt. They add up to about three days.
var backoff = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	2 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour, 24 * time.Hour,
}

// A redirect would take the signed body to an address that no ADMIN has chosen.
var client = &http.Client{Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Deliver sends what is due until ctx ends. It is for the leader. Each webhook has a sender of its own, so a dead one delays no other.
func Deliver(ctx context.Context, s *store.Store, log *slog.Logger) {
	var senders sync.WaitGroup
	var sending sync.Map
	defer senders.Wait()
	for tick := time.Tick(pollEvery); ctx.Err() == nil; {
		var due []uuid.UUID
		// While the database is away, nothing is due.
		_ = s.Read().Delivery.Query().Where(delivery.NextAttemptAtLTE(now())).Unique(true).Select(delivery.FieldWebhookID).Scan(ctx, &due)
		for _, id := range due {
			if _, busy := sending.LoadOrStore(id, true); busy {
				continue
			}
			senders.Go(func() {
				defer sending.Delete(id)
				if err := sendDue(ctx, s, id); ent.MaskNotFound(err) != nil && ctx.Err() == nil {
					log.Warn("a webhook's events cannot be sent; trying on", "webhook", id, "error", err)
				}
			})
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// sendDue sends a webhook's events, the oldest first. It ends with a NotFoundError once none is due.
func sendDue(ctx context.Context, s *store.Store, id uuid.UUID) error {
	for {
		d, err := s.Read().Delivery.Query().Where(delivery.WebhookID(id), delivery.NextAttemptAtLTE(now())).Order(delivery.ByID()).WithWebhook().First(ctx)
		if err != nil {
			return err
		}
		endpoint, err := s.Endpoint(d.Edges.Webhook)
		if err != nil {
			return err
		}
		status, failure := send(ctx, endpoint, d)
		err = s.WriteWithoutLock(ctx, func(db *ent.Client) error {
			update := db.Delivery.UpdateOneID(d.ID).AddAttempts(1)
			switch {
			case failure == nil:
				update.SetDeliveredAt(now()).ClearNextAttemptAt().ClearProblem()
			case d.Attempts >= len(backoff) || status == http.StatusGone:
				update.SetProblem(store.Text(failure.Error())).ClearNextAttemptAt()
			default:
				update.SetProblem(store.Text(failure.Error())).SetNextAttemptAt(now().Add(backoff[d.Attempts]))
			}
			return update.Exec(ctx)
		})
		if err != nil {
			return err
		}
	}
}

// send returns an error that has nothing of the URL but its host, and nothing of the answer but its status.
func send(ctx context.Context, to store.Endpoint, d *ent.Delivery) (status int, _ error) {
	signer, err := standardwebhooks.NewWebhook(to.Secret)
	if err != nil {
		return 0, err
	}
	sent := time.Now()
	signature, err := signer.Sign(d.ID.String(), sent, []byte(d.Body))
	if err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, strings.NewReader(d.Body))
	if err != nil {
		return 0, errors.New("its URL is not valid")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, d.ID.String())
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(sent.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	res, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return 0, withURL.Err
	}
	res.Body.Close()
	if res.StatusCode/100 != 2 {
		return res.StatusCode, fmt.Errorf("it answered with status %d", res.StatusCode)
	}
	return res.StatusCode, nil
}

// Sweep removes old deliveries.
func Sweep(ctx context.Context, s *store.Store) error {
	webhooks, err := s.Read().Webhook.Query().IDs(ctx)
	for i := 0; i < len(webhooks) && err == nil; i++ {
		err = s.DeleteInSteps(ctx, delivery.Table, 200,
			"webhook_id = $1 AND (created_at < $2 OR id <= (SELECT id FROM deliveries WHERE webhook_id = $1 ORDER BY id DESC LIMIT 1 OFFSET $3))",
			webhooks[i], now().Add(-keptFor), keptDeliveries)
	}
	return err
}
