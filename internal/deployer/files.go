package deployer

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Where a pod finds its files.
const (
	modelDir    = "/models"
	adaptersDir = "/adapters"
	cacheDir    = "/var/cache/models"
	shmDir      = "/dev/shm"
)

var (
	// A path is taken for a file if it ends as files of weights do, and else for a folder.
	weightsFile = regexp.MustCompile(`(?i)\.(gguf|onnx|safetensors|bin|pth?|ckpt|pkl|joblib|h5|tflite)$`)
	// Hugging Face's tools leave a model as links from <repository>/snapshots/<commit> into <repository>/blobs.
	hubSnapshot = regexp.MustCompile(`^(.*\bmodels--[^/]+)/(snapshots/.+)$`)
	shardFile   = regexp.MustCompile(`-\d+-of-\d+\.\w+$`)
)

// files is what a replica reads, and how that gets to it.
type files struct {
	// source is the model's address, if there is one.
	source   spec.Address
	model    engine.Model
	adapters []spec.Adapter

	volumes []corev1.Volume
	mounts  []corev1.VolumeMount
}

func (b *builder) resolveFiles() {
	b.resolveModel()
	for i, adapter := range b.Revision.Runtime.LoraAdapters {
		at := fault.Path(engine.Adapters).Index(i).Field("model")
		switch a, ok := b.address(at, adapter.Model); {
		case !ok:
		case a.Scheme != spec.SchemeHub && !a.Mountable():
			b.problems.Add(at, "is a %s:// address, from which no engine loads an adapter: give a path, a claim or a Hugging Face ID", a.Scheme)
		case a.Scheme != spec.SchemeHub:
			adapter.Model = b.place(at, a, fmt.Sprintf("%s/%d", adaptersDir, i), spec.ReadOnly)
		case a.Path != "" || a.Quant != "":
			b.problems.Add(at, "picks a file of its repository, but an adapter is a whole one")
		default:
			adapter.Model = a.Name
		}
		b.files.adapters = append(b.files.adapters, adapter)
	}
	for i := range b.Revision.ExtraMounts {
		b.resolveMount(fault.Path("extraMounts").Index(i), &b.Revision.ExtraMounts[i])
	}
	b.mountFilesBeside()
	if claim := b.Group.ModelCache; claim != "" && !b.Group.Local() {
		// Whoever can write the cache can change the weights that others load.
		cache := spec.Address{Scheme: spec.SchemeClaim, Name: claim}
		if b.Project != uuid.Nil {
			cache.Path = b.Project.String()
		}
		b.mount("resourceConfig.resourceGroup", cache, cacheDir, spec.ReadWrite)
	}
}

func (b *builder) resolveModel() {
	r := &b.Revision
	at, text, permission := fault.Path("model"), r.Model, spec.ReadOnly
	if id := r.ModelMount.FolderID; id != nil {
		at = "modelMountConfig.vfolderId"
		folder, ok := b.folder(at, *id)
		if !ok {
			return
		}
		text, permission = &folder.URI, folder.Permission
	}
	if text != nil {
		var ok bool
		b.files.source, ok = b.address(at, *text)
		if !ok {
			return
		}
	}

	source, dir := b.files.source, cmp.Or(value(r.ModelMount.Destination), modelDir)
	if source.Scheme == spec.SchemeHub {
		b.files.model = engine.Model{Location: source.Name, Hub: true, Version: value(r.ModelVersion), File: source.Path, Quant: source.Quant}
	} else if r.ModelVersion != nil {
		b.problems.Add("modelVersion", "is given, but only a Hugging Face model has versions: leave it out")
	}
	r.ModelMount.Destination = nil
	switch {
	case source.Mountable():
		b.files.model.Location = b.place(at, source, dir, permission)
	case source.InBucket(), source.Scheme == spec.SchemeOllama:
		b.files.model.Location = string(source.Scheme) + "://" + path.Join(source.Name, source.Path)
	}
	if len(b.files.mounts) > 0 {
		r.ModelMount.Destination = new(path.Clean(dir))
	} else if path.Clean(dir) != modelDir {
		b.problems.Add("modelMountConfig.mountDestination",
			"is %q, but nothing is mounted: only a Kubernetes group mounts a model, and only from pvc://, oci:// or file://", dir)
	}
	b.applyModelPath(path.Clean(dir))
}

// applyModelPath narrows the model to the definition's modelPath, which is written as a pod sees it.
func (b *builder) applyModelPath(dir string) {
	given, model := b.Revision.Definition.Model().ModelPath, &b.files.model
	if given == nil {
		return
	}
	at := fault.Path("modelDefinition.models").Index(b.Revision.Definition.Serving()).Field("modelPath")
	name := path.Clean(*given)
	inner, within := strings.CutPrefix(name, dir+"/")
	root := model.Location
	if weightsFile.MatchString(root) {
		root = path.Dir(root)
	}
	switch {
	case model.Location != "" && (name == dir || name == "."):
	case model.Location != "" && !model.Hub && !b.files.source.Mountable():
		b.problems.Add(at, "is %q, but a %s:// model is named whole by its address: leave it out", *given, b.files.source.Scheme)
	case model.Location == "" && !path.IsAbs(name):
		b.problems.Add(at, "is %q, but must be absolute, as there is no model for it to be within", *given)
	case path.IsAbs(name) && !within && model.Location != "" && (model.Hub || b.Group.Local()):
		b.problems.Add(at, "is %q, which is outside the model: write it relative to the model, or under %s", *given, dir)
	case model.Hub:
		model.File = inner
	case model.Location == "" || path.IsAbs(name) && !b.Group.Local():
		model.Location = name
	default:
		model.Location = path.Join(root, inner)
	}
}

func (b *builder) resolveMount(at fault.Path, m *spec.Mount) {
	if b.Group.Local() {
		b.problems.Add(at, "needs a Kubernetes group: nothing is mounted on the local group %q, whose replicas see this machine's files", b.Group.Name)
		return
	}
	folder, ok := b.folder(at.Field("vfolderId"), m.FolderID)
	if !ok {
		return
	}
	a, ok := b.address(at.Field("vfolderId"), folder.URI)
	if !ok {
		return
	}
	if !a.Mountable() {
		kind := "a " + string(a.Scheme) + ":// address"
		if a.Scheme == spec.SchemeHub {
			kind = "a Hugging Face repository"
		}
		b.problems.Add(at.Field("vfolderId"), "is %s, which cannot be mounted: use a pvc://, oci:// or file:// folder", kind)
		return
	}
	if a.Scheme == spec.SchemeImage {
		folder.Permission = spec.ReadOnly
	}
	if m.Permission == nil {
		m.Permission = new(cmp.Or(folder.Permission, spec.ReadOnly))
	} else if *m.Permission == spec.ReadWrite && folder.Permission != spec.ReadWrite {
		b.problems.Add(at.Field("mountPerm"), "is READ_WRITE, but the folder %q is READ_ONLY", folder.Name)
	}
	if m.SubPath != nil && a.Scheme == spec.SchemeClaim && a.Path != "" && folder.Permission == spec.ReadWrite {
		// The kubelet follows links as far as the claim's root, and a replica could have made one.
		b.problems.Add(at.Field("subPath"), "is given, but %q is a writable part of a claim, where a link could lead out of it: "+
			"mount the whole folder, or register the path as a folder", folder.Name)
	}
	if m.Destination == nil {
		name := folder.Name
		if strings.ContainsAny(name, ":/") || strings.Trim(name, ".") == "" {
			name = slug(name, 63)
		}
		m.Destination = new("/mnt/" + name)
	}
	if mount := b.mount(at.Field("mountDestination"), a, *m.Destination, *m.Permission); m.SubPath != nil {
		// As a subPath, so that the kubelet lets no link lead out of the volume.
		mount.SubPath = path.Join(mount.SubPath, *m.SubPath)
		if mount.SubPath == "." {
			mount.SubPath = ""
		}
	}
}

func (b *builder) folder(at fault.Path, id string) (Folder, bool) {
	folder, ok := b.Folders[id]
	if !ok {
		b.problems.Merge("", fault.At(fault.NotFound, at, "is %q, but there is no such folder", id))
	}
	return folder, ok
}

func (b *builder) address(at fault.Path, text string) (spec.Address, bool) {
	a, err := spec.ParseAddress(text)
	if err != nil {
		b.problems.Add(at, "%v", err)
	}
	return a, err == nil
}

// place makes the model at an address appear under dir, and returns the path at which a replica finds it.
func (b *builder) place(at fault.Path, a spec.Address, dir string, permission spec.MountPermission) string {
	if b.Group.Local() {
		if a.Scheme != spec.SchemeFile {
			b.problems.Add(at, "is a %s:// address, which needs a Kubernetes group: on the local group %q, give a path or a Hugging Face ID",
				a.Scheme, b.Group.Name)
		}
		return cmp.Or(a.Path, dir)
	}
	inner := ""
	switch snapshot := hubSnapshot.FindStringSubmatch(a.Path); {
	case a.Scheme == spec.SchemeImage:
		inner, a.Path = a.Path, "" // not every cluster mounts part of an image
	case a.Scheme == spec.SchemeFile && weightsFile.MatchString(a.Path) && !shardFile.MatchString(a.Path):
		dir = path.Join(dir, path.Base(a.Path)) // the node's other files stay out of sight
	case snapshot != nil && permission == spec.ReadOnly && !b.namesPathsUnder(dir):
		a.Path, inner = snapshot[1], snapshot[2]
	case weightsFile.MatchString(a.Path):
		a.Path, inner = path.Split(a.Path)
	}
	if hubSnapshot.MatchString(a.Path) && !strings.HasSuffix(dir, "/"+path.Base(a.Path)) {
		b.warn(WarnPathNotMounted, false, "Only %s is mounted, so files of it that are links into blobs cannot be opened. "+
			"Mount it READ_ONLY and name no path under %s, or copy the files.", a.Path, dir)
	}
	b.mount(at, a, dir, permission)
	return path.Join(dir, inner)
}

// namesPathsUnder reports whether the revision counts on the model's files lying right under a mount.
func (b *builder) namesPathsUnder(dir string) bool {
	words := append(b.commandWords(), engine.CallerArgs(b.Revision.Runtime)...)
	return b.Revision.Definition.Model().ModelPath != nil || slices.ContainsFunc(words, func(word string) bool {
		word = strings.Trim(word[strings.IndexByte(word, '=')+1:], `"'`)
		return within(word, dir) && !within(word, dir+"/snapshots")
	})
}

// mount mounts what an address names at dir. The result is valid until the next call.
func (b *builder) mount(at fault.Path, a spec.Address, dir string, permission spec.MountPermission) *corev1.VolumeMount {
	f := &b.files
	mount := corev1.VolumeMount{
		MountPath: path.Clean(dir),
		SubPath:   strings.TrimSuffix(a.Path, "/"),
		ReadOnly:  permission != spec.ReadWrite || a.Scheme == spec.SchemeImage,
	}
	if mount.MountPath == shmDir || slices.ContainsFunc(f.mounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath }) {
		b.problems.Add(at, "puts a second mount at %q: choose another mountDestination", mount.MountPath)
	}
	var source corev1.VolumeSource
	switch a.Scheme {
	case spec.SchemeClaim:
		source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: a.Name, ReadOnly: mount.ReadOnly}
	case spec.SchemeImage:
		source.Image = &corev1.ImageVolumeSource{Reference: a.Name, PullPolicy: corev1.PullIfNotPresent}
	default:
		// With a type, a wrong path is an error instead of a new, empty folder.
		kind := corev1.HostPathDirectory
		if weightsFile.MatchString(a.Path) {
			kind = corev1.HostPathFile
		}
		source.HostPath, mount.SubPath = &corev1.HostPathVolumeSource{Path: path.Clean(a.Path), Type: &kind}, ""
	}
	mount.Name = f.volume(source)
	f.mounts = append(f.mounts, mount)
	return &f.mounts[len(f.mounts)-1]
}

// volume returns the name of the volume for a source. A pod with one claim in two volumes never starts.
func (f *files) volume(source corev1.VolumeSource) string {
	for _, v := range f.volumes {
		if has, wants := v.PersistentVolumeClaim, source.PersistentVolumeClaim; has != nil && wants != nil && has.ClaimName == wants.ClaimName {
			has.ReadOnly = has.ReadOnly && wants.ReadOnly
			return v.Name
		}
	}
	name := fmt.Sprintf("files-%d", len(f.volumes))
	f.volumes = append(f.volumes, corev1.Volume{Name: name, VolumeSource: source})
	return name
}
