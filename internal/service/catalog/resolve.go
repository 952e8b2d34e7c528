package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent/secret"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/models"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// ResolveImage turns an image's ID into its reference.
func ResolveImage(ctx context.Context, r service.Reader, layer *spec.Revision) error {
	if layer.Image.ID == nil {
		return nil
	}
	image, err := service.Find(ctx, r.View, query.Images, "image.id", *layer.Image.ID)
	if err == nil {
		layer.Image = spec.Image{Reference: &image.Reference}
	}
	return err
}

// ResolveFolders has the revision refer to its folders by their IDs, and returns them.
func ResolveFolders(ctx context.Context, r service.Reader, project uuid.UUID, revision *spec.Revision) (map[string]deployer.Folder, error) {
	var p fault.Problems
	folders := map[string]deployer.Folder{}
	resolve := func(at fault.Path, ref *string) {
		row, err := service.Find(ctx, r.View.Within(project), query.Folders, at, *ref)
		p.Merge("", err)
		if err == nil {
			*ref = row.ID.String()
			folders[*ref] = deployer.Folder{Name: row.Name, URI: row.URI, Permission: row.Permission}
		}
	}
	if ref := revision.ModelMount.FolderID; ref != nil {
		resolve("modelMountConfig.vfolderId", ref)
	}
	for i := range revision.ExtraMounts {
		resolve(fault.Path("extraMounts").Index(i).Field("vfolderId"), &revision.ExtraMounts[i].FolderID)
	}
	return folders, p.Err()
}

// CheckSecrets refuses references to secrets that the project lacks, or that are a provider's. An error's path has a variable's index
// in the input, or its name if it came from a lower layer.
func CheckSecrets(ctx context.Context, r service.Reader, project uuid.UUID, merged, input spec.Revision) error {
	var p fault.Problems
	check := func(at fault.Path, name *string) {
		if name != nil {
			p.Merge(at, checkSecret(ctx, r, project, *name))
		}
	}
	runtime := func(at fault.Path, all, given spec.Runtime) {
		check(at.Field("hfTokenSecret"), all.HFTokenSecret)
		for _, v := range all.Environ.Entries {
			entry := at.Field(fmt.Sprintf("environ.entries[%s]", v.Name))
			if i := slices.IndexFunc(given.Environ.Entries, func(g spec.Variable) bool { return g.Name == v.Name }); i >= 0 {
				entry = at.Field("environ.entries").Index(i)
			}
			check(entry.Field("secret"), v.Secret)
		}
	}
	runtime("modelRuntimeConfig", merged.Runtime, input.Runtime)
	if merged.Prefill != nil {
		given := cmp.Or(input.Prefill, &spec.Prefill{})
		runtime("prefill.modelRuntimeConfig", merged.Prefill.Runtime, given.Runtime)
	}
	return p.Err()
}

func checkSecret(ctx context.Context, r service.Reader, project uuid.UUID, name string) error {
	found, err := r.DB.Secret.Query().Where(secret.ProjectID(project), secret.Name(name)).Exist(ctx)
	if err == nil && !found {
		return fault.New(fault.NotFound, "is %q, but the project has no secret of that name; set it with setProjectSecret", name)
	} else if err != nil {
		return err
	}
	providers, err := models.SecretUsers(ctx, r, project, name)
	if len(providers) > 0 {
		return fault.New(fault.Forbidden, "is %q, which has the key of the provider %q, and no replica may read that; set another secret", name, providers[0].Name)
	}
	return err
}
