package spec_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"infergate/internal/spec"
)

func TestSizesArePowersOf1024(t *testing.T) {
	for want, spellings := range map[int64][]spec.Quantity{
		16 << 30:  {"16g", "16G", "16GB", "16gb", "16Gi", "16 GiB", " 16gib ", "16384m", "17179869184", "1.6e1g"},
		3 << 29:   {"1.5g", "1536Mi"},
		512 << 20: {"512m", "512M", ".5g"},
		1 << 50:   {"1p"},
		100:       {"100", "100b", "100 B", "99.1"},
	} {
		for _, q := range spellings {
			got, err := q.Bytes()
			require.NoError(t, err, q)
			assert.Equal(t, want, got, q)
		}
	}
	for _, q := range []spec.Quantity{"", "g", "-1g", "1,5g", "16x", "16gg", "16ib", "1e99", "9000p", "NaN", "0x10", "１６g"} {
		_, err := q.Bytes()
		assert.ErrorContains(t, err, "is \""+string(q)+"\"")
	}
}

func TestAmountsDependOnTheResource(t *testing.T) {
	for _, c := range []struct {
		resource string
		given    spec.Quantity
		want     string
	}{
		{"cpu", "2", "2"}, {"cpu", "0.5", "0.5"}, {"cpu", "500m", "0.5"}, {"cpu", "500M", ""}, {"cpu", "0.0001", ""},
		{"mem", "512m", "536870912"}, {"hugepages-2Mi", "2m", "2097152"},
		{"cuda.device", "2", "2"}, {"cuda.device", "2.0", "2"}, {"cuda.device", "0.5", ""}, {"cuda.device", "1k", ""},
	} {
		got, err := c.given.Amount(c.resource)
		if c.want == "" {
			assert.Error(t, err, c)
		} else if assert.NoError(t, err, c) {
			assert.Equal(t, c.want, got.String(), c)
		}
	}
}

func TestAQuantityMayBeAJSONNumber(t *testing.T) {
	var got []spec.Quantity
	require.NoError(t, json.Unmarshal([]byte(`[0.10, "16g", 17179869184]`), &got))
	assert.Equal(t, []spec.Quantity{"0.10", "16g", "17179869184"}, got)
	assert.Error(t, json.Unmarshal([]byte(`[true]`), &got))
}

// Whatever can be read has a canonical form, which we and Kubernetes read as the same amount.
func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"16g", "1.5 GiB", "500m", "0.001", "1e3", "9223372036854775807", "8191p", ".5", "1.", "1e-99k", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, slot := range []string{"cpu", "mem", "cuda.device"} {
			want, err := spec.Quantity(text).Amount(slot)
			if err != nil {
				continue
			}
			canonical := spec.Quantity(text).Canonical(slot)
			got, err := canonical.Amount(slot)
			require.NoError(t, err)
			require.True(t, want.Equal(got) && !want.IsNegative(), "%s %q is %s, but %q is %s", slot, text, want, canonical, got)
			theirs := resource.MustParse(string(canonical))
			require.Zero(t, theirs.Cmp(resource.MustParse(want.String())))
		}
	})
}
