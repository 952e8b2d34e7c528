package access

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/key"
	"infergate/internal/store"
)

// usePrecision is how far behind a key's lastUsedAt may be. It spares the database a write for each request.
const usePrecision = time.Minute

// Uses notes which API keys are used. The zero value is ready.
type Uses struct {
	// noted has a *use for each key that has been used lately.
	noted sync.Map
}

type use struct {
	at time.Time
	// stored is only for Store.
	stored bool
}

func (u *Uses) note(id uuid.UUID) {
	if _, known := u.noted.Load(id); !known {
		u.noted.Store(id, &use{at: time.Now()})
	}
}

// Store writes the uses that are new. It is for one goroutine.
func (u *Uses) Store(ctx context.Context, s *store.Store) (err error) {
	for id, value := range u.noted.Range {
		switch last := value.(*use); {
		case last.stored && time.Since(last.at) > usePrecision:
			u.noted.Delete(id)
		case !last.stored:
			err = s.WriteWithoutLock(ctx, func(db *ent.Client) error {
				return db.Key.Update().Where(key.ID(id.(uuid.UUID))).SetLastUsedAt(last.at.UTC().Truncate(time.Second)).Exec(ctx)
			})
			if last.stored = err == nil; err != nil {
				return err
			}
		}
	}
	return nil
}
