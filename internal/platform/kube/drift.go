package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// annotationDigest has a digest of what was last applied. It shows a field that is no longer wanted, which
// comparing the wanted ones cannot. It is never put on a pod template, so it restarts nothing.
const annotationDigest = "infergate.dev/applied"

func addDigest(object *unstructured.Unstructured) error {
	data, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	return unstructured.SetNestedField(object.Object, hex.EncodeToString(sum[:12]), "metadata", "annotations", annotationDigest)
}

// settled reports whether applying want would change nothing. untouched says that live is the server's own
// answer to our last apply, which settles it also where a webhook rewrites one of our fields.
func settled(want, live *unstructured.Unstructured, untouched bool) bool {
	if want.GetAnnotations()[annotationDigest] != live.GetAnnotations()[annotationDigest] {
		return false
	}
	return untouched || contains(live.Object, want.Object)
}

// contains reports whether live has all of want. It may have more: defaults, and what others added.
func contains(live, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range want {
			if !contains(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return containsItems(items, want)
	default:
		// The server leaves out most zero values.
		return live == want || (live == nil && reflect.ValueOf(want).IsZero())
	}
}

// containsItems lets others add named items, such as a variable or a sidecar. Any other list is ours whole.
func containsItems(live, want []any) bool {
	for _, item := range want {
		if fields, _ := item.(map[string]any); fields["name"] == nil {
			return slices.EqualFunc(live, want, contains)
		}
	}
	for _, item := range want {
		if !slices.ContainsFunc(live, func(l any) bool { return contains(l, item) }) {
			return false
		}
	}
	return true
}
