package spec

import (
	"maps"
	"path"
	"slices"
	"strings"

	"infergate/internal/fault"
)

// Privileged returns the values in r that only an ADMIN may write: pod templates, and addresses of
// files and claims. Equal values are reflect.DeepEqual.
func Privileged(r Revision) map[fault.Path]any {
	found := map[fault.Path]any{}
	address := func(at fault.Path, text string) {
		if a, err := ParseAddress(text); err == nil && a.Privileged() {
			found[at] = text
		}
	}
	role := func(at fault.Path, runtime Runtime, pod, worker Object) {
		for i, adapter := range runtime.LoraAdapters {
			address(at.Field("modelRuntimeConfig.loraAdapters").Index(i).Field("model"), adapter.Model)
		}
		for field, file := range FilesBeside(r.Model, runtime) {
			found[at.Field(string(field))] = file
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

// FilesBeside returns the projectors, draft models and chat templates that a runtime's flags name in the
// folder of a model that is one file of the node, by the fields that name them. A pod has them mounted too.
func FilesBeside(model *string, r Runtime) map[fault.Path]string {
	files := map[fault.Path]string{}
	if model == nil {
		return files
	}
	a, err := ParseAddress(*model)
	if err != nil || a.Scheme != SchemeFile || !a.GGUF() {
		return files
	}
	note := func(at fault.Path, file string) {
		if path.Dir(file) == path.Dir(a.Path) && slices.Contains([]string{".gguf", ".jinja"}, strings.ToLower(path.Ext(file))) {
			files[at] = path.Clean(file)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Flags)) {
		if file, ok := r.Flags[key].(string); ok {
			note(keyPath("modelRuntimeConfig."+flagsPath, key), file)
		}
	}
	for i, arg := range r.ExtraArgs {
		note(fault.Path("modelRuntimeConfig.extraArgs").Index(i), arg)
	}
	return files
}
