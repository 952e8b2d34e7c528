package spec

import "infergate/internal/fault"

// Privileged returns the values in r that only an ADMIN may write: pod templates, and addresses of
// files and claims. Equal values are reflect.DeepEqual.
func Privileged(r Revision) map[fault.Path]any {
	found := map[fault.Path]any{}
	address := func(at fault.Path, text string) {
		if PrivilegedAddress(text) {
			found[at] = text
		}
	}
	role := func(at fault.Path, runtime Runtime, pod, worker Object) {
		for i, adapter := range runtime.LoraAdapters {
			address(at.Field("modelRuntimeConfig.loraAdapters").Index(i).Field("model"), adapter.Model)
		}
		for name, template := range map[string]Object{"podTemplate": pod, "workerPodTemplate": worker} {
			if len(template) > 0 {
				// A template with no JSON form is nil here, and is refused by Validate.
				found[at.Field(name)], _ = treeOf(template)
			}
		}
	}
	if r.Model != nil {
		address("model", *r.Model)
	}
	role("", r.Runtime, r.PodTemplate, r.WorkerPodTemplate)
	if p := r.Prefill; p != nil {
		role("prefill", p.Runtime, p.PodTemplate, p.WorkerPodTemplate)
	}
	return found
}

// PrivilegedAddress reports whether text is an address that only an ADMIN may write.
func PrivilegedAddress(text string) bool {
	address, err := ParseAddress(text)
	return err == nil && address.Privileged()
}

// HasPodTemplate reports whether any of the revision's pods has a template.
func (r Revision) HasPodTemplate() bool {
	if len(r.PodTemplate) > 0 || len(r.WorkerPodTemplate) > 0 {
		return true
	}
	return r.Prefill != nil && (len(r.Prefill.PodTemplate) > 0 || len(r.Prefill.WorkerPodTemplate) > 0)
}
