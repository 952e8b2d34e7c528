package deployer

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/engine"
	"infergate/internal/spec"
)

// FilesBeside returns the projectors, draft models and chat templates that a revision's flags name in the
// folder of its model, if that is a GGUF file of the node.
func FilesBeside(r spec.Revision) (files []string) {
	model, err := spec.ParseAddress(value(r.Model))
	if err != nil || model.Scheme != spec.SchemeFile || !model.GGUF() {
		return nil
	}
	for _, flag := range engine.CallerFlags(r.Runtime) {
		file := flag.Value()
		if path.Dir(file) == path.Dir(model.Path) && slices.Contains([]string{".gguf", ".jinja"}, strings.ToLower(path.Ext(file))) {
			files = append(files, path.Clean(file))
		}
	}
	return files
}

// mountFilesBeside mounts the files of FilesBeside at their own paths, unless the pod may get them in another way.
func (b *builder) mountFilesBeside() {
	if b.Group.Local() || len(b.service().PreStartActions) > 0 {
		return
	}
	for _, file := range FilesBeside(b.Revision) {
		mounts := slices.Concat(b.files.mounts, patchedMain(b.Revision.PodTemplate).VolumeMounts)
		if slices.Contains(b.NodeFiles, file) && !slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return within(file, m.MountPath) }) {
			source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: file, Type: new(corev1.HostPathFile)}}
			b.files.mounts = append(b.files.mounts, corev1.VolumeMount{Name: b.files.volume(source), MountPath: file, ReadOnly: true})
		}
	}
}

// NodePaths returns what the template's first pod mounts of its node.
func (t Template) NodePaths() (paths []string) {
	for _, volume := range t.Pod.Spec.Volumes {
		if volume.HostPath != nil {
			paths = append(paths, volume.HostPath.Path)
		}
	}
	return paths
}
