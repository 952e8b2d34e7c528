package catalog

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/gateway/balance"
	"infergate/internal/spec"
)

func id(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

// snapshotWith has a replica for each letter, which is also its address.
func snapshotWith(letters string) *Snapshot {
	s := &Snapshot{Resource: access.Resource{ID: id("d")}, Name: "d", Options: spec.Options{Routing: spec.LeastLoaded}}
	for letter := range strings.SplitSeq(letters, "") {
		s.Replicas = append(s.Replicas, balance.Replica{ID: id(letter), Address: letter, Revision: &balance.Revision{}})
	}
	return s
}

func catalogOf(s *Snapshot) (*Catalog, *balance.Pool) {
	c := New()
	c.Apply(1, []*Snapshot{s}, nil)
	return c, c.ByID(s.ID).Pool
}

func TestDrain(t *testing.T) {
	c, p := catalogOf(snapshotWith("ab"))
	onA, onB := p.Acquire(balance.Want{}), p.Acquire(balance.Want{})
	c.Apply(2, []*Snapshot{snapshotWith("b")}, nil)
	c.Apply(3, nil, []uuid.UUID{id("d")})
	<-c.Notices()
	assert.Nil(t, c.ByID(id("d")))
	assert.Empty(t, c.ByName("d"))
	assert.Nil(t, p.Acquire(balance.Want{}))
	assert.Equal(t, map[uuid.UUID]int{id("a"): 1, id("b"): 1}, c.Report().Running)

	for _, lease := range []*balance.Lease{onA, onB} {
		require.Empty(t, c.Notices())
		lease.Release()
		lease.Release()
		require.Len(t, c.Notices(), 1)
		<-c.Notices()
	}
	assert.Empty(t, c.Report().Running)
	assert.EqualValues(t, 3, c.Report().Applied)
}

func TestNoRequestIsOnAReplicaThatIsReportedDrained(t *testing.T) {
	c, p := catalogOf(snapshotWith("ab"))
	var stopped, finished atomic.Bool
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for !finished.Load() {
				lease := p.Acquire(balance.Want{})
				assert.False(t, lease.Address == "a" && stopped.Load())
				lease.Release()
			}
		})
	}
	for range 300 {
		c.Apply(2, []*Snapshot{snapshotWith("b")}, nil)
		for c.Report().Running[id("a")] > 0 {
			<-c.Notices()
		}
		stopped.Store(true)
		p.Acquire(balance.Want{}).Release()
		stopped.Store(false)
		c.Apply(1, []*Snapshot{snapshotWith("ab")}, nil)
	}
	finished.Store(true)
	wg.Wait()
}

func TestNamesAndHostsCanSwapInOneChange(t *testing.T) {
	c := New()
	c.Apply(1, []*Snapshot{{Resource: access.Resource{ID: id("1")}, Name: "a", Host: "a"}, {Resource: access.Resource{ID: id("2")}, Name: "b", Host: "b"}}, nil)
	c.Apply(2, []*Snapshot{{Resource: access.Resource{ID: id("1")}, Name: "b", Host: "b"}, {Resource: access.Resource{ID: id("2")}, Name: "a", Host: "a"}}, nil)
	for name, want := range map[string]string{"a": "2", "b": "1"} {
		assert.Equal(t, []*Deployment{c.ByID(id(want))}, c.ByName(name))
		assert.Same(t, c.ByID(id(want)), c.ByHost(name))
	}
}
